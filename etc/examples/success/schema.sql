-- A software company's customers, their health and their support tickets.
CREATE DATABASE success CHARACTER SET utf8mb4;
USE success;

CREATE TABLE accounts (
	id CHAR(36) NOT NULL PRIMARY KEY,
	name VARCHAR(100) NOT NULL,
	plan ENUM('starter', 'growth', 'enterprise') NOT NULL,
	status ENUM('active', 'churned') NOT NULL,
	manager VARCHAR(60) NOT NULL,
	seats INT NOT NULL,
	mrr_usd DECIMAL(10, 2) NOT NULL,
	started_on DATE NOT NULL,
	renews_on DATE,
	health_score TINYINT,
	-- grants.sql withholds these three.
	email VARCHAR(120) NOT NULL,
	phone VARCHAR(30) NOT NULL,
	billing_address VARCHAR(200) NOT NULL,
	-- One index for each paged tool, in its order.
	KEY by_health (health_score, id),
	KEY by_renewal (renews_on, id)
);

CREATE TABLE weekly_health (
	account_id CHAR(36) NOT NULL,
	week_start DATE NOT NULL,
	health_score TINYINT NOT NULL,
	active_users INT NOT NULL,
	PRIMARY KEY (account_id, week_start),
	FOREIGN KEY (account_id) REFERENCES accounts (id)
);

CREATE TABLE tickets (
	id INT NOT NULL PRIMARY KEY,
	account_id CHAR(36) NOT NULL,
	opened_at DATETIME NOT NULL,
	resolved_at DATETIME,
	priority ENUM('low', 'normal', 'urgent') NOT NULL,
	category VARCHAR(20) NOT NULL,
	subject VARCHAR(120) NOT NULL,
	satisfaction TINYINT,
	KEY by_account (account_id, opened_at),
	FOREIGN KEY (account_id) REFERENCES accounts (id)
);
