-- mcpd's accounts.  Put the contents of each password file in its place.
-- The managers' account is not here: "mcpctl grants" prints it.

CREATE USER IF NOT EXISTS agency_reader@localhost IDENTIFIED BY '@reader.pw@';
GRANT SELECT, SHOW VIEW ON agency.* TO agency_reader@localhost;

-- It cannot change role, email or discord_id, which decide who sees what.
CREATE USER IF NOT EXISTS agency_writer@localhost IDENTIFIED BY '@writer.pw@';
GRANT SELECT, UPDATE (name, name_en, group_id, active, back_rate, phone, address)
  ON agency.members TO agency_writer@localhost;
