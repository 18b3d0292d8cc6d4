-- The account of mcpd-discord(8), which can change the copy and nothing else.
-- Put the text of discord.pw in place of @discord.pw@, and load this into the
-- database that has schema-discord.sql.

CREATE USER mcpd_discord@localhost IDENTIFIED BY '@discord.pw@';

GRANT SELECT, INSERT, UPDATE ON discord_guild TO mcpd_discord@localhost;
GRANT SELECT, INSERT, UPDATE ON discord_users TO mcpd_discord@localhost;
GRANT INSERT, DELETE ON discord_roles TO mcpd_discord@localhost;
GRANT INSERT, DELETE ON discord_user_roles TO mcpd_discord@localhost;
GRANT INSERT, DELETE ON discord_thread_members TO mcpd_discord@localhost;
GRANT SELECT, INSERT, UPDATE, DELETE ON discord_progress TO mcpd_discord@localhost;
GRANT SELECT, INSERT, UPDATE, DELETE ON channels TO mcpd_discord@localhost;
GRANT SELECT, INSERT, UPDATE, DELETE ON messages TO mcpd_discord@localhost;
