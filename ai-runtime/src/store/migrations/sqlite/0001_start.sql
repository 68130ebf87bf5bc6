-- Times are milliseconds since the Unix epoch. JSON is kept as text, where a NUL is an escape that any database takes.

CREATE TABLE ai_conversations (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant       TEXT   NOT NULL,
    user_id      TEXT   NOT NULL,
    id           TEXT   NOT NULL,
    agent_id     TEXT   NOT NULL,
    title        TEXT   NOT NULL,
    created_at   BIGINT NOT NULL,
    updated_at   BIGINT NOT NULL,
    -- The first entry that is still sent to the model.
    window_start BIGINT NOT NULL DEFAULT 0,
    -- The run that holds the conversation, if any, and until when.
    lease_token  TEXT,
    lease_until  BIGINT NOT NULL,
    UNIQUE (tenant, user_id, id)
);

CREATE INDEX ai_conversations_by_age ON ai_conversations (created_at);

-- Runs that one process has asked another to stop.
CREATE TABLE ai_stops (
    lease_token  TEXT   NOT NULL PRIMARY KEY,
    requested_at BIGINT NOT NULL
);

CREATE TABLE ai_entries (
    conversation BIGINT NOT NULL,
    seq          BIGINT NOT NULL,
    body         TEXT   NOT NULL,
    PRIMARY KEY (conversation, seq)
);

-- Ids sort by the time they were made. Rows outlive their conversation: they are the audit trail.
CREATE TABLE ai_actions (
    id              TEXT   COLLATE BINARY NOT NULL PRIMARY KEY,
    tenant          TEXT   NOT NULL,
    user_id         TEXT   NOT NULL,
    status          TEXT   NOT NULL,
    -- When an open action lapses: its expiry while pending, its tool's deadline while executing.
    due_at          BIGINT,
    conversation_id TEXT,
    agent_id        TEXT   NOT NULL,
    tool_id         TEXT   NOT NULL,
    destructive     BIGINT NOT NULL,
    -- How many earlier actions it takes the place of.
    revision        BIGINT NOT NULL DEFAULT 0,
    created_at      BIGINT NOT NULL,
    expires_at      BIGINT NOT NULL,
    resolved_at     BIGINT,
    resolved_by     TEXT,
    input           TEXT   NOT NULL,
    preview         TEXT   NOT NULL,
    resolution      TEXT
);

CREATE INDEX ai_actions_by_owner ON ai_actions (tenant, user_id, id);
CREATE INDEX ai_actions_by_status ON ai_actions (tenant, user_id, status, id);
CREATE INDEX ai_actions_by_conversation ON ai_actions (tenant, user_id, conversation_id, id);
CREATE INDEX ai_actions_by_age ON ai_actions (created_at);
CREATE INDEX ai_actions_due ON ai_actions (due_at, id) WHERE due_at IS NOT NULL;

-- Who gets events: each of the host's subscribers, and for as long as it lives, each process, for its browsers.
CREATE TABLE ai_subscribers (
    name       TEXT NOT NULL PRIMARY KEY,
    expires_at BIGINT
);

-- An action ends once, so its row is its event. A row here is that event, not yet delivered to one subscriber.
-- With an empty name, it has yet to be copied for each of them.
CREATE TABLE ai_outbox (
    subscriber TEXT   NOT NULL,
    action_id  TEXT   COLLATE BINARY NOT NULL,
    tenant     TEXT   NOT NULL,
    user_id    TEXT   NOT NULL,
    attempts   BIGINT NOT NULL DEFAULT 0,
    due_at     BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (action_id, subscriber)
);

CREATE INDEX ai_outbox_due ON ai_outbox (subscriber, due_at, action_id);
