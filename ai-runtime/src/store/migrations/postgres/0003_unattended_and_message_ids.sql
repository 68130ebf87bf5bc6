-- 1 if an unattended caller created the row and no person has taken it over. Such a caller can change only these rows.
ALTER TABLE ai_conversations ADD COLUMN unattended BIGINT NOT NULL DEFAULT 0;
ALTER TABLE ai_actions ADD COLUMN unattended BIGINT NOT NULL DEFAULT 0;

-- 0 in a new row, and incremented whenever a run acquires the lease of an existing one.
ALTER TABLE ai_conversations ADD COLUMN lease_generation BIGINT NOT NULL DEFAULT 0;

-- The id of a user message as a JSON string, with its quotes and escapes. NULL for a step.
ALTER TABLE ai_entries ADD COLUMN message_id TEXT;

-- Formats 1 and 2 start every user message with {"user":{"id":ID,"reply_id": and ID starts at character 15. A quote
-- inside ID is escaped, so the first match of the delimiter is its end. JSON functions are avoided, because Postgres's
-- reject a body that contains an escaped NUL, and one malformed body would fail the whole migration.
UPDATE ai_entries SET message_id = substr(body, 15, strpos(body, ',"reply_id":') - 15)
WHERE substr(body, 1, 14) = '{"user":{"id":' AND strpos(body, ',"reply_id":') > 15;
