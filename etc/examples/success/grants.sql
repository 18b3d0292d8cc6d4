-- Put the password from reader.pw in place of its name.
CREATE USER IF NOT EXISTS mcpd_success@localhost IDENTIFIED BY '@reader.pw@';

-- Every column but email, phone and billing_address.  MySQL itself refuses
-- those three, whatever SQL a tool is given later.
GRANT SELECT (id, name, plan, status, manager, seats, mrr_usd, started_on,
	renews_on, health_score) ON success.accounts TO mcpd_success@localhost;
GRANT SELECT ON success.weekly_health TO mcpd_success@localhost;
GRANT SELECT ON success.tickets TO mcpd_success@localhost;
