CREATE TABLE ai_tenant_settings (
    tenant     TEXT   NOT NULL PRIMARY KEY,
    settings   TEXT   NOT NULL,
    -- The API key, encrypted.
    sealed_key TEXT,
    updated_at BIGINT NOT NULL,
    updated_by TEXT   NOT NULL
);

-- What a tenant has changed about an agent, as it stands now.
CREATE TABLE ai_overrides (
    tenant          TEXT   NOT NULL,
    agent_id        TEXT   NOT NULL,
    mutation_policy TEXT,
    prompt_version  BIGINT NOT NULL DEFAULT 0,
    prompt_sections TEXT,
    PRIMARY KEY (tenant, agent_id)
);

CREATE TABLE ai_prompt_versions (
    tenant     TEXT   NOT NULL,
    agent_id   TEXT   NOT NULL,
    version    BIGINT NOT NULL,
    sections   TEXT   NOT NULL,
    created_at BIGINT NOT NULL,
    created_by TEXT   NOT NULL,
    PRIMARY KEY (tenant, agent_id, version)
);

CREATE TABLE ai_usage (
    tenant              TEXT   NOT NULL,
    -- Days since the Unix epoch, in UTC.
    day                 BIGINT NOT NULL,
    agent_id            TEXT   COLLATE "C" NOT NULL,
    model               TEXT   COLLATE "C" NOT NULL,
    steps               BIGINT NOT NULL,
    input_tokens        BIGINT NOT NULL,
    output_tokens       BIGINT NOT NULL,
    cached_input_tokens BIGINT NOT NULL,
    reasoning_tokens    BIGINT NOT NULL,
    PRIMARY KEY (tenant, day, agent_id, model)
);

CREATE INDEX ai_conversations_by_recency ON ai_conversations (tenant, user_id, updated_at, id);
CREATE INDEX ai_conversations_by_agent ON ai_conversations (tenant, user_id, agent_id, updated_at, id);

-- An entry of the history window as the model gets it, where that is less than the entry. An empty one is rewound.
CREATE TABLE ai_digests (
    conversation BIGINT NOT NULL,
    seq          BIGINT NOT NULL,
    body         TEXT   NOT NULL,
    PRIMARY KEY (conversation, seq)
);

CREATE TABLE ai_attachments (
    id         TEXT   COLLATE "C" NOT NULL PRIMARY KEY,
    tenant     TEXT   NOT NULL,
    user_id    TEXT   NOT NULL,
    file_name  TEXT   NOT NULL,
    -- NULL while its bytes are arriving or being removed.
    media_type TEXT,
    size       BIGINT NOT NULL,
    -- Of the name and bytes of a file that came inside a message.
    digest     TEXT,
    -- When it is to be removed. NULL while a message has it.
    due_at     BIGINT,
    -- What was read from it, as JSON.
    text       TEXT
);

CREATE INDEX ai_attachments_by_owner ON ai_attachments (tenant, user_id, digest, size);
CREATE INDEX ai_attachments_due ON ai_attachments (due_at) WHERE due_at IS NOT NULL;

-- Which message has which file. One that was rewound is at -1 - seq.
CREATE TABLE ai_attached (
    conversation BIGINT NOT NULL,
    seq          BIGINT NOT NULL,
    attachment   TEXT   COLLATE "C" NOT NULL,
    PRIMARY KEY (conversation, seq, attachment)
);

CREATE INDEX ai_attached_by_attachment ON ai_attached (attachment);
