-- From a signed-in person to the channels that Discord shows them.
CREATE ALGORITHM = MERGE VIEW channel_access AS
SELECT m.email, a.channel_id
FROM members m
JOIN discord_access a ON a.user_id = m.discord_id
WHERE m.active;
