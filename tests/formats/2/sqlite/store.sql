PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE accounts (id BIGINT PRIMARY KEY, balance BIGINT NOT NULL);
INSERT INTO accounts VALUES(1,105);
INSERT INTO accounts VALUES(2,107);
INSERT INTO accounts VALUES(3,100);
CREATE TABLE ai_migrations (version BIGINT NOT NULL PRIMARY KEY);
INSERT INTO ai_migrations VALUES(1);
INSERT INTO ai_migrations VALUES(2);
CREATE TABLE ai_conversations (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant       TEXT   NOT NULL,
    user_id      TEXT   NOT NULL,
    id           TEXT   NOT NULL,
    agent_id     TEXT   NOT NULL,
    title        TEXT   NOT NULL,
    created_at   BIGINT NOT NULL,
    updated_at   BIGINT NOT NULL,
    window_start BIGINT NOT NULL DEFAULT 0,
    lease_token  TEXT,
    lease_until  BIGINT NOT NULL,
    UNIQUE (tenant, user_id, id)
);
INSERT INTO ai_conversations VALUES(1,'acme','owner','expired','archive.manager','Deposit 1',13569498000107,13569498000118,0,NULL,13569498000118);
INSERT INTO ai_conversations VALUES(2,'acme','owner','tools','archive.manager','Show accounts 1 and 9, é😀 "quoted" it''s',13569499201144,13569499206416,0,NULL,13569499206416);
INSERT INTO ai_conversations VALUES(8,'acme','owner','edited','archive.manager','Renamed',13569499207461,13569499210648,0,NULL,13569499210648);
INSERT INTO ai_conversations VALUES(12,'acme','owner','long','archive.manager','Question 0. More detail. More detail. More detail. More detail. More detail. …',13569499211660,13569499235042,32,NULL,13569499235042);
INSERT INTO ai_conversations VALUES(36,'acme','owner','files','archive.manager','Read these',13569499236114,13569499237150,0,NULL,13569499237150);
INSERT INTO ai_conversations VALUES(38,'acme','owner','executing','archive.manager','Close account 2',13569499238154,13569499238157,0,NULL,13569499238157);
INSERT INTO ai_conversations VALUES(39,'acme','owner','pending','archive.manager','Deposit 11 into account 3',13569499239184,13569499239195,0,NULL,13569499239195);
INSERT INTO ai_conversations VALUES(40,'globex','owner','chat_01a2f54d12dd748b80189093972e6da6','archive.manager','Another tenant',13569499240208,13569499240211,0,NULL,13569499240211);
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
INSERT INTO ai_entries VALUES(1,0,'{"user":{"id":"x1","reply_id":"msg_01a2f54d0e90750eb65aa06a7879c9df","text":"Deposit 1"}}');
INSERT INTO ai_entries VALUES(1,1,'{"step":{"parts":[{"call":{"call":{"id":"ZdTpyEtm8","name":"archive.deposit","input":{"amount":1,"id":1}},"outcome":{"action":"act_01a2f54d0e92708c97fb673ef3d7dcf6"}}}],"usage":{"inputTokens":167,"outputTokens":9,"estimated":true}}}');
INSERT INTO ai_entries VALUES(2,0,'{"user":{"id":"t1","reply_id":"msg_01a2f54d0eb57452a001186a6dbeb5eb","text":"Show accounts 1 and 9, é😀 \"quoted\" it''s"}}');
INSERT INTO ai_entries VALUES(2,1,'{"step":{"parts":[{"call":{"call":{"id":"rSFKrSceA","name":"archive.get_statement","input":{"id":1,"line_count":2}},"outcome":{"output":{"value":"A statement line. A statement line. ","cards":[{"componentId":"statement","payload":{"id":1}}]}}}},{"call":{"call":{"id":"1PZivFHOY","name":"archive.get_statement","input":{"id":9,"line_count":1}},"outcome":{"error":"There is no account 9."}}}],"usage":{"inputTokens":175,"outputTokens":22,"estimated":true}}}');
INSERT INTO ai_entries VALUES(2,2,'{"step":{"parts":[{"text":"Only account 1 exists."}],"usage":{"inputTokens":217,"outputTokens":6,"estimated":true}}}');
INSERT INTO ai_entries VALUES(2,3,'{"user":{"id":"t2","reply_id":"msg_01a2f54d0ec4731aa228b9b3228d555e","text":"Deposit 5"}}');
INSERT INTO ai_entries VALUES(2,4,'{"step":{"parts":[{"call":{"call":{"id":"zpcj2bPHk","name":"archive.deposit","input":{"amount":5,"id":1}},"outcome":{"action":"act_01a2f54d0ed6706c814dc7715ca8152b"}}}],"usage":{"inputTokens":233,"outputTokens":9,"estimated":true}}}');
INSERT INTO ai_entries VALUES(2,5,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":254,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(2,6,'{"user":{"id":"t3","reply_id":"msg_01a2f54d0f1374349d6add3fa6f1cf04","text":"Deposit -5"}}');
INSERT INTO ai_entries VALUES(2,7,'{"step":{"parts":[{"call":{"call":{"id":"W2LEV56zK","name":"archive.deposit","input":{"amount":-5,"id":1}},"outcome":{"action":"act_01a2f54d0f1876d7ab6f4bc988f96f70"}}}],"usage":{"inputTokens":266,"outputTokens":9,"estimated":true}}}');
INSERT INTO ai_entries VALUES(2,8,'{"user":{"id":"t4","reply_id":"msg_01a2f54d0f37738f874750ea8a5cc9b1","text":"Deposit 9"}}');
INSERT INTO ai_entries VALUES(2,9,'{"step":{"parts":[{"call":{"call":{"id":"0X1GKsHfp","name":"archive.deposit","input":{"amount":9,"id":1}},"outcome":{"action":"act_01a2f54d0f4372deb1a90c1d48ab42a4"}}}],"usage":{"inputTokens":304,"outputTokens":9,"estimated":true}}}');
INSERT INTO ai_entries VALUES(2,10,'{"user":{"id":"t5","reply_id":"msg_01a2f54d0f57720bb88d93b442d36872","text":"Deposit 6 into account 2"}}');
INSERT INTO ai_entries VALUES(2,11,'{"step":{"parts":[{"call":{"call":{"id":"UNfjLrD8g","name":"archive.deposit","input":{"amount":6,"id":2}},"outcome":{"action":"act_01a2f54d0f6e72deaa19dee5247681aa"}}}],"usage":{"inputTokens":345,"outputTokens":9,"estimated":true}}}');
INSERT INTO ai_entries VALUES(2,12,'{"user":{"id":"t6","reply_id":"msg_01a2f54d0faa7613a856c79debaacc9e","text":"Thanks"}}');
INSERT INTO ai_entries VALUES(2,13,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":383,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(8,0,'{"user":{"id":"e1","reply_id":"msg_01a2f54d0ff27197a31e55c96b67bfd9","text":"First question"}}');
INSERT INTO ai_entries VALUES(8,1,'{"step":{"parts":[{"text":"First answer"}],"usage":{"inputTokens":168,"outputTokens":3,"estimated":true}}}');
INSERT INTO ai_entries VALUES(8,2,'{"user":{"id":"e2","reply_id":"msg_01a2f54d103076b8b0cb59a6c6579469","text":"Secnod question","files":[{"file":{"id":"att_01a2f54d0fcd72fab21e7b17ac8d26c7","fileName":"rewound.txt","mediaType":"text/plain","size":33},"text_bytes":33,"is_beside":true}]}}');
INSERT INTO ai_entries VALUES(8,3,'{"step":{"parts":[{"call":{"call":{"id":"rwZuYLZcO","name":"archive.deposit","input":{"amount":2,"id":1}},"outcome":{"action":"act_01a2f54d10417573b80d7f76b02d837a"}}}],"usage":{"inputTokens":255,"outputTokens":9,"estimated":true}}}');
INSERT INTO ai_entries VALUES(8,4,'{"user":{"id":"e2","reply_id":"msg_01a2f54d105a734fab67b9ef17752803","text":"Second question","rewinds_to":2}}');
INSERT INTO ai_entries VALUES(8,5,'{"step":{"parts":[{"text":"Second answer"}],"usage":{"inputTokens":183,"outputTokens":4,"estimated":true}}}');
INSERT INTO ai_entries VALUES(8,6,'{"user":{"id":"e2","reply_id":"msg_01a2f54d10a977fd9696435cbaf89a09","text":"Second question","rewinds_to":2}}');
INSERT INTO ai_entries VALUES(8,7,'{"step":{"parts":[{"text":"Regenerated answer"}],"usage":{"inputTokens":183,"outputTokens":5,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,0,'{"user":{"id":"l0","reply_id":"msg_01a2f54d10b9737dae0274849566d00f","text":"Question 0. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,1,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":297,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,2,'{"user":{"id":"l1","reply_id":"msg_01a2f54d10bc7569a8f23256ff3894d0","text":"Question 1. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,3,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":439,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,4,'{"user":{"id":"l2","reply_id":"msg_01a2f54d10d476fb8e5361da6859228e","text":"Question 2. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,5,'{"step":{"parts":[{"call":{"call":{"id":"FPXhbusrS","name":"archive.get_statement","input":{"id":1,"line_count":70}},"outcome":{"output":{"value":"A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. ","cards":[{"componentId":"statement","payload":{"id":1}}]}}}}],"usage":{"inputTokens":581,"outputTokens":12,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,6,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":911,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,7,'{"user":{"id":"l3","reply_id":"msg_01a2f54d10de77db873dad61ad4cf312","text":"Question 3. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,8,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":1053,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,9,'{"user":{"id":"l4","reply_id":"msg_01a2f54d10e9778494202704921a17a8","text":"Question 4. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,10,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":1195,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,11,'{"user":{"id":"l5","reply_id":"msg_01a2f54d10f1715a8f39c1510d9eac0b","text":"Question 5. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,12,'{"step":{"parts":[{"call":{"call":{"id":"ene67wzNH","name":"archive.get_statement","input":{"id":1,"line_count":70}},"outcome":{"output":{"value":"A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. ","cards":[{"componentId":"statement","payload":{"id":1}}]}}}}],"usage":{"inputTokens":1337,"outputTokens":12,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,13,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":1666,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,14,'{"user":{"id":"l6","reply_id":"msg_01a2f54d111176f592a2b1cdcbc2c776","text":"Question 6. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,15,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":1808,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,16,'{"user":{"id":"l7","reply_id":"msg_01a2f54d1119727cadd1d85411a4c303","text":"Question 7. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,17,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":1950,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,18,'{"user":{"id":"l8","reply_id":"msg_01a2f54d11237362a9ae5b60dae6a6a7","text":"Question 8. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,19,'{"step":{"parts":[{"call":{"call":{"id":"8UBvQTPHj","name":"archive.get_statement","input":{"id":1,"line_count":70}},"outcome":{"output":{"value":"A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. ","cards":[{"componentId":"statement","payload":{"id":1}}]}}}}],"usage":{"inputTokens":2092,"outputTokens":12,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,20,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":2422,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,21,'{"user":{"id":"l9","reply_id":"msg_01a2f54d113270d1ae031e02433a95e4","text":"Question 9. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,22,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":2564,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,23,'{"user":{"id":"l10","reply_id":"msg_01a2f54d114276c1a852f04595bd294c","text":"Question 10. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,24,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":2706,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,25,'{"user":{"id":"l11","reply_id":"msg_01a2f54d114a70d4825bf470bcf6a49d","text":"Question 11. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,26,'{"step":{"parts":[{"call":{"call":{"id":"DqJytEzCQ","name":"archive.get_statement","input":{"id":1,"line_count":70}},"outcome":{"output":{"value":"A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. ","cards":[{"componentId":"statement","payload":{"id":1}}]}}}}],"usage":{"inputTokens":2848,"outputTokens":12,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,27,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":2274,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,28,'{"user":{"id":"l12","reply_id":"msg_01a2f54d1168772ab2883857495d8ae7","text":"Question 12. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,29,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":2416,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,30,'{"user":{"id":"l13","reply_id":"msg_01a2f54d1173763fb487255cca5034b9","text":"Question 13. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,31,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":2559,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,32,'{"user":{"id":"l14","reply_id":"msg_01a2f54d117c706a9d80bba8013014d0","text":"Question 14. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,33,'{"step":{"parts":[{"call":{"call":{"id":"30Gz4MqZO","name":"archive.get_statement","input":{"id":1,"line_count":70}},"outcome":{"output":{"value":"A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. ","cards":[{"componentId":"statement","payload":{"id":1}}]}}}}],"usage":{"inputTokens":2701,"outputTokens":12,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,34,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":3030,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,35,'{"user":{"id":"l15","reply_id":"msg_01a2f54d119671bbbbf9bb590a7c2b4f","text":"Question 15. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,36,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":1520,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,37,'{"user":{"id":"l16","reply_id":"msg_01a2f54d11aa76ddbcfef1a3612e198c","text":"Question 16. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,38,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":1662,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,39,'{"user":{"id":"l17","reply_id":"msg_01a2f54d11b77158972813a1400c9ca7","text":"Question 17. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,40,'{"step":{"parts":[{"call":{"call":{"id":"3nAKxZPfU","name":"archive.get_statement","input":{"id":1,"line_count":70}},"outcome":{"output":{"value":"A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. ","cards":[{"componentId":"statement","payload":{"id":1}}]}}}}],"usage":{"inputTokens":1804,"outputTokens":12,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,41,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":2134,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,42,'{"user":{"id":"l18","reply_id":"msg_01a2f54d11d270f98b3ae732167aabae","text":"Question 18. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,43,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":2276,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,44,'{"user":{"id":"l19","reply_id":"msg_01a2f54d11e37445b4c479c96de6b749","text":"Question 19. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,45,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":2418,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,46,'{"user":{"id":"l20","reply_id":"msg_01a2f54d11ef71678439b0dd000d2949","text":"Question 20. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,47,'{"step":{"parts":[{"call":{"call":{"id":"rlZlOVU52","name":"archive.get_statement","input":{"id":1,"line_count":70}},"outcome":{"output":{"value":"A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. ","cards":[{"componentId":"statement","payload":{"id":1}}]}}}}],"usage":{"inputTokens":2560,"outputTokens":12,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,48,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":2890,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,49,'{"user":{"id":"l21","reply_id":"msg_01a2f54d120176c7a871313a6ba86477","text":"Question 21. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,50,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":3032,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,51,'{"user":{"id":"l22","reply_id":"msg_01a2f54d121a70eeab89289cfca0611c","text":"Question 22. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,52,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":1520,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,53,'{"user":{"id":"l23","reply_id":"msg_01a2f54d122877c28e42539bab2c25e0","text":"Question 23. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail. More detail."}}');
INSERT INTO ai_entries VALUES(12,54,'{"step":{"parts":[{"call":{"call":{"id":"FSKpFTrhE","name":"archive.get_statement","input":{"id":1,"line_count":70}},"outcome":{"output":{"value":"A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. A statement line. ","cards":[{"componentId":"statement","payload":{"id":1}}]}}}}],"usage":{"inputTokens":1663,"outputTokens":12,"estimated":true}}}');
INSERT INTO ai_entries VALUES(12,55,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":1992,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(36,0,'{"user":{"id":"f1","reply_id":"msg_01a2f54d127f74ff8b5ee7f7e3e9f7bc","text":"Read these","files":[{"file":{"id":"att_01a2f54d123a7035b306dd4b69ba1a93","fileName":"notes.txt","mediaType":"text/plain","size":26},"text_bytes":25,"is_beside":true},{"file":{"id":"att_01a2f54d125973b099a4bc9966b672bd","fileName":"book.ods","mediaType":"application/vnd.oasis.opendocument.spreadsheet","size":1793},"text_bytes":178,"is_beside":true}]}}');
INSERT INTO ai_entries VALUES(36,1,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":346,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(36,2,'{"user":{"id":"f2","reply_id":"msg_01a2f54d129971998da0811a17394726","text":"And these","files":[{"file":{"id":"att_01a2f54d12907743a407d21955eda525","fileName":"inline.txt","mediaType":"text/plain","size":6},"text_bytes":6},{"file":{"id":"att_01a2f54d124c70378433403a55245584","fileName":"dot.png","mediaType":"image/png","size":79},"text_bytes":0,"is_beside":true}]}}');
INSERT INTO ai_entries VALUES(36,3,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":2087,"outputTokens":2,"estimated":true}}}');
INSERT INTO ai_entries VALUES(38,0,'{"user":{"id":"c1","reply_id":"msg_01a2f54d12a77543ac31a75b2ae4a998","text":"Close account 2"}}');
INSERT INTO ai_entries VALUES(38,1,'{"step":{"parts":[{"call":{"call":{"id":"v384MMDTS","name":"archive.close_account","input":{"id":2}},"outcome":{"action":"act_01a2f54d12a874d8a9d6abdc96e7b303"}}}],"usage":{"inputTokens":168,"outputTokens":8,"estimated":true}}}');
INSERT INTO ai_entries VALUES(39,0,'{"user":{"id":"p1","reply_id":"msg_01a2f54d12c570418fc1e2ca76a988cd","text":"Deposit 11 into account 3"}}');
INSERT INTO ai_entries VALUES(39,1,'{"step":{"parts":[{"call":{"call":{"id":"s4gYNKMEP","name":"archive.deposit","input":{"amount":11,"id":3}},"outcome":{"action":"act_01a2f54d12cf734d889cbc7f199ccf47"}}}],"usage":{"inputTokens":171,"outputTokens":9,"estimated":true}}}');
INSERT INTO ai_entries VALUES(40,0,'{"user":{"id":"msg_01a2f54d12dd748b80189091def3e80a","reply_id":"msg_01a2f54d12dd748b80189092c2f5a4f6","text":"Another tenant"}}');
INSERT INTO ai_entries VALUES(40,1,'{"step":{"parts":[{"text":"Done."}],"usage":{"inputTokens":168,"outputTokens":2,"estimated":true}}}');
CREATE TABLE ai_actions (
    id              TEXT   COLLATE BINARY NOT NULL PRIMARY KEY,
    tenant          TEXT   NOT NULL,
    user_id         TEXT   NOT NULL,
    status          TEXT   NOT NULL,
    due_at          BIGINT,
    conversation_id TEXT,
    agent_id        TEXT   NOT NULL,
    tool_id         TEXT   NOT NULL,
    destructive     BIGINT NOT NULL,
    revision        BIGINT NOT NULL DEFAULT 0,
    created_at      BIGINT NOT NULL,
    expires_at      BIGINT NOT NULL,
    resolved_at     BIGINT,
    resolved_by     TEXT,
    input           TEXT   NOT NULL,
    preview         TEXT   NOT NULL,
    resolution      TEXT
);
INSERT INTO ai_actions VALUES('act_01a2f54d0e92708c97fb673ef3d7dcf6','acme','owner','expired',NULL,'expired','archive.manager','archive.deposit',0,0,13569498000109,13569498900109,13569499201132,NULL,'{"amount":1,"id":1}','{"summary":"Deposit","records":[{"entity":"account","id":"1","changes":[{"field":"balance","before":100,"after":101}]}]}','"expired"');
INSERT INTO ai_actions VALUES('act_01a2f54d0ed6706c814dc7715ca8152b','acme','owner','confirmed',NULL,'tools','archive.manager','archive.deposit',0,0,13569499202177,13569500102177,13569499203197,'owner','{"amount":5,"id":1}','{"summary":"Deposit","records":[{"entity":"account","id":"1","changes":[{"field":"balance","before":100,"after":105}]}]}','{"confirmed":{"result":105,"cards":[]}}');
INSERT INTO ai_actions VALUES('act_01a2f54d0f1876d7ab6f4bc988f96f70','acme','owner','failed',NULL,'tools','archive.manager','archive.deposit',0,0,13569499203243,13569500103243,13569499204266,'owner','{"amount":-5,"id":1}','{"summary":"Deposit","records":[{"entity":"account","id":"1","changes":[{"field":"balance","before":105,"after":100}]}]}','{"failed":{"code":"tool_failed","message":"The amount is negative."}}');
INSERT INTO ai_actions VALUES('act_01a2f54d0f4372deb1a90c1d48ab42a4','acme','owner','cancelled',NULL,'tools','archive.manager','archive.deposit',0,0,13569499204286,13569500104286,13569499205298,'owner','{"amount":9,"id":1}','{"summary":"Deposit","records":[{"entity":"account","id":"1","changes":[{"field":"balance","before":105,"after":114}]}]}','{"cancelled":{"reason":null}}');
INSERT INTO ai_actions VALUES('act_01a2f54d0f6e72deaa19dee5247681aa','acme','owner','cancelled',NULL,'tools','archive.manager','archive.deposit',0,0,13569499205329,13569500105329,13569499206356,'owner','{"amount":6,"id":2}','{"summary":"Deposit","records":[{"entity":"account","id":"2","changes":[{"field":"balance","before":100,"after":106}]}]}','{"revised":{"to":"act_01a2f54d0f847705ac5eb9944dad28ce"}}');
INSERT INTO ai_actions VALUES('act_01a2f54d0f847705ac5eb9944dad28ce','acme','owner','confirmed',NULL,'tools','archive.manager','archive.deposit',0,1,13569499206351,13569500106351,13569499206375,'owner','{"amount":7,"id":2}','{"summary":"Deposit","records":[{"entity":"account","id":"2","changes":[{"field":"balance","before":100,"after":107}]}]}','{"confirmed":{"result":107,"cards":[]}}');
INSERT INTO ai_actions VALUES('act_01a2f54d10417573b80d7f76b02d837a','acme','owner','cancelled',NULL,'edited','archive.manager','archive.deposit',0,0,13569499208540,13569500108540,13569499209582,'owner','{"amount":2,"id":1}','{"summary":"Deposit","records":[{"entity":"account","id":"1","changes":[{"field":"balance","before":105,"after":107}]}]}','{"cancelled":{"reason":"superseded"}}');
INSERT INTO ai_actions VALUES('act_01a2f54d12a874d8a9d6abdc96e7b303','acme','owner','executing',13569502854168,'executing','archive.manager','archive.close_account',1,0,13569499238155,13569500138155,NULL,'owner','{"id":2}','{"summary":"Run archive.close_account with id = 2","records":[]}',NULL);
INSERT INTO ai_actions VALUES('act_01a2f54d12cf734d889cbc7f199ccf47','acme','owner','pending',13569500139194,'pending','archive.manager','archive.deposit',0,0,13569499239194,13569500139194,NULL,NULL,'{"amount":11,"id":3}','{"summary":"Deposit","records":[{"entity":"account","id":"3","changes":[{"field":"balance","before":100,"after":111}]}]}',NULL);
CREATE TABLE ai_subscribers (
    name       TEXT NOT NULL PRIMARY KEY,
    expires_at BIGINT
);
INSERT INTO ai_subscribers VALUES('audit',NULL);
INSERT INTO ai_subscribers VALUES('process_01a2f54d0e7c7026a4b9ea3fc6e42902',13569499267131);
CREATE TABLE ai_outbox (
    subscriber TEXT   NOT NULL,
    action_id  TEXT   COLLATE BINARY NOT NULL,
    tenant     TEXT   NOT NULL,
    user_id    TEXT   NOT NULL,
    attempts   BIGINT NOT NULL DEFAULT 0,
    due_at     BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (action_id, subscriber)
);
INSERT INTO ai_outbox VALUES('audit','act_01a2f54d0e92708c97fb673ef3d7dcf6','acme','owner',0,0);
INSERT INTO ai_outbox VALUES('audit','act_01a2f54d0ed6706c814dc7715ca8152b','acme','owner',0,0);
INSERT INTO ai_outbox VALUES('audit','act_01a2f54d0f1876d7ab6f4bc988f96f70','acme','owner',0,0);
INSERT INTO ai_outbox VALUES('audit','act_01a2f54d0f4372deb1a90c1d48ab42a4','acme','owner',0,0);
INSERT INTO ai_outbox VALUES('audit','act_01a2f54d0f6e72deaa19dee5247681aa','acme','owner',0,0);
INSERT INTO ai_outbox VALUES('audit','act_01a2f54d0f847705ac5eb9944dad28ce','acme','owner',0,0);
INSERT INTO ai_outbox VALUES('audit','act_01a2f54d10417573b80d7f76b02d837a','acme','owner',0,0);
CREATE TABLE ai_tenant_settings (
    tenant     TEXT   NOT NULL PRIMARY KEY,
    settings   TEXT   NOT NULL,
    sealed_key TEXT,
    updated_at BIGINT NOT NULL,
    updated_by TEXT   NOT NULL
);
INSERT INTO ai_tenant_settings VALUES('acme','{"enabled":true,"provider":"compatible","model":"tenant-model","baseUrl":"http://models.test/v1","maxSteps":7,"autoApproveWrites":false,"allowedModels":["tenant-model","tenant-large"],"dailyTokenBudget":5000000}','xZHlWOFGVdgvQoBN9ut2GNF7RiWu9cu6U8F2cXVNEFaObEpm3UjCNe4DV5M0PBvdMiE=',13569499240345,'owner');
CREATE TABLE ai_overrides (
    tenant          TEXT   NOT NULL,
    agent_id        TEXT   NOT NULL,
    mutation_policy TEXT,
    prompt_version  BIGINT NOT NULL DEFAULT 0,
    prompt_sections TEXT,
    PRIMARY KEY (tenant, agent_id)
);
INSERT INTO ai_overrides VALUES('acme','archive.manager',NULL,2,'{"Hours":"9 to 5","Tone":"Be polite."}');
INSERT INTO ai_overrides VALUES('acme','archive.trainee','"read-only"',0,NULL);
CREATE TABLE ai_prompt_versions (
    tenant     TEXT   NOT NULL,
    agent_id   TEXT   NOT NULL,
    version    BIGINT NOT NULL,
    sections   TEXT   NOT NULL,
    created_at BIGINT NOT NULL,
    created_by TEXT   NOT NULL,
    PRIMARY KEY (tenant, agent_id, version)
);
INSERT INTO ai_prompt_versions VALUES('acme','archive.manager',1,'{"Tone":"Be formal."}',13569499240213,'owner');
INSERT INTO ai_prompt_versions VALUES('acme','archive.manager',2,'{"Hours":"9 to 5","Tone":"Be polite."}',13569499240224,'owner');
CREATE TABLE ai_usage (
    tenant              TEXT   NOT NULL,
    day                 BIGINT NOT NULL,
    agent_id            TEXT   COLLATE BINARY NOT NULL,
    model               TEXT   COLLATE BINARY NOT NULL,
    steps               BIGINT NOT NULL,
    input_tokens        BIGINT NOT NULL,
    output_tokens       BIGINT NOT NULL,
    cached_input_tokens BIGINT NOT NULL,
    reasoning_tokens    BIGINT NOT NULL,
    PRIMARY KEY (tenant, day, agent_id, model)
);
INSERT INTO ai_usage VALUES('acme',157054,'archive.manager','scripted',49,68225,263,0,0);
INSERT INTO ai_usage VALUES('globex',157054,'archive.manager','scripted',1,168,2,0,0);
CREATE TABLE ai_digests (
    conversation BIGINT NOT NULL,
    seq          BIGINT NOT NULL,
    body         TEXT   NOT NULL,
    PRIMARY KEY (conversation, seq)
);
INSERT INTO ai_digests VALUES(2,4,'{"step":{"parts":[{"call":{"call":{"id":"zpcj2bPHk","name":"archive.deposit","input":{"amount":5,"id":1}},"outcome":{"action":"act_01a2f54d0ed6706c814dc7715ca8152b"},"settled":{"report":{"status":"confirmed","result":105},"has_failed":false}}}],"usage":{"inputTokens":233,"outputTokens":9,"estimated":true}}}');
INSERT INTO ai_digests VALUES(2,7,'{"step":{"parts":[{"call":{"call":{"id":"W2LEV56zK","name":"archive.deposit","input":{"amount":-5,"id":1}},"outcome":{"action":"act_01a2f54d0f1876d7ab6f4bc988f96f70"},"settled":{"report":{"status":"failed","code":"tool_failed","message":"The amount is negative."},"has_failed":true}}}],"usage":{"inputTokens":266,"outputTokens":9,"estimated":true}}}');
INSERT INTO ai_digests VALUES(2,9,'{"step":{"parts":[{"call":{"call":{"id":"0X1GKsHfp","name":"archive.deposit","input":{"amount":9,"id":1}},"outcome":{"action":"act_01a2f54d0f4372deb1a90c1d48ab42a4"},"settled":{"report":{"status":"cancelled","message":"The user declined. Nothing was changed."},"has_failed":false}}}],"usage":{"inputTokens":304,"outputTokens":9,"estimated":true}}}');
INSERT INTO ai_digests VALUES(2,11,'{"step":{"parts":[{"call":{"call":{"id":"UNfjLrD8g","name":"archive.deposit","input":{"amount":6,"id":2}},"outcome":{"action":"act_01a2f54d0f6e72deaa19dee5247681aa"},"settled":{"report":{"status":"confirmed","inputAsRevisedByUser":{"amount":7,"id":2},"result":107},"has_failed":false}}}],"usage":{"inputTokens":345,"outputTokens":9,"estimated":true}}}');
INSERT INTO ai_digests VALUES(8,2,'');
INSERT INTO ai_digests VALUES(8,3,'');
INSERT INTO ai_digests VALUES(8,4,'');
INSERT INTO ai_digests VALUES(8,5,'');
INSERT INTO ai_digests VALUES(12,33,'{"step":{"parts":[{"call":{"call":{"id":"30Gz4MqZO","name":"archive.get_statement","input":{"id":1,"line_count":70}},"outcome":{"output":{"value":{"omitted":"This older result is left out to save room."}}}}}],"usage":{"inputTokens":2701,"outputTokens":12,"estimated":true}}}');
INSERT INTO ai_digests VALUES(12,40,'{"step":{"parts":[{"call":{"call":{"id":"3nAKxZPfU","name":"archive.get_statement","input":{"id":1,"line_count":70}},"outcome":{"output":{"value":{"omitted":"This older result is left out to save room."}}}}}],"usage":{"inputTokens":1804,"outputTokens":12,"estimated":true}}}');
INSERT INTO ai_digests VALUES(12,47,'{"step":{"parts":[{"call":{"call":{"id":"rlZlOVU52","name":"archive.get_statement","input":{"id":1,"line_count":70}},"outcome":{"output":{"value":{"omitted":"This older result is left out to save room."}}}}}],"usage":{"inputTokens":2560,"outputTokens":12,"estimated":true}}}');
CREATE TABLE ai_attachments (
    id         TEXT   COLLATE BINARY NOT NULL PRIMARY KEY,
    tenant     TEXT   NOT NULL,
    user_id    TEXT   NOT NULL,
    file_name  TEXT   NOT NULL,
    media_type TEXT,
    size       BIGINT NOT NULL,
    digest     TEXT,
    due_at     BIGINT,
    text       TEXT
);
INSERT INTO ai_attachments VALUES('att_01a2f54d0fcd72fab21e7b17ac8d26c7','acme','owner','rewound.txt','text/plain',33,NULL,13569585609627,'"This file was removed by an edit."');
INSERT INTO ai_attachments VALUES('att_01a2f54d123a7035b306dd4b69ba1a93','acme','owner','notes.txt','text/plain',26,NULL,NULL,'"Account 1 belongs to Ada."');
INSERT INTO ai_attachments VALUES('att_01a2f54d124c70378433403a55245584','acme','owner','dot.png','image/png',79,NULL,NULL,NULL);
INSERT INTO ai_attachments VALUES('att_01a2f54d125973b099a4bc9966b672bd','acme','owner','book.ods','application/vnd.oasis.opendocument.spreadsheet',1793,NULL,NULL,'"## Sheet: Orders\nCustomer,Total,Placed,Shipped,At,Paid\n\"Müller, \"\"Ltd\"\"\",0.3,2030-01-31,2030-02-01 09:30:00,08:15:00,TRUE\n東京 & Co,1200,,,,FALSE\n\n## Sheet: Notes\n,\"two\nlines\""');
INSERT INTO ai_attachments VALUES('att_01a2f54d126177388b55f6ecf2c8bb5c','acme','owner','unlinked.txt','text/plain',25,NULL,13569585636094,NULL);
INSERT INTO ai_attachments VALUES('att_01a2f54d12907743a407d21955eda525','acme','owner','inline.txt','text/plain',6,'oyeHeyDs3Gos2wN2reKpp4EtbYf9ewMZv4kQZOFiFmQ=',NULL,'"INLINE"');
CREATE TABLE ai_attached (
    conversation BIGINT NOT NULL,
    seq          BIGINT NOT NULL,
    attachment   TEXT   COLLATE BINARY NOT NULL,
    PRIMARY KEY (conversation, seq, attachment)
);
INSERT INTO ai_attached VALUES(8,-3,'att_01a2f54d0fcd72fab21e7b17ac8d26c7');
INSERT INTO ai_attached VALUES(36,0,'att_01a2f54d123a7035b306dd4b69ba1a93');
INSERT INTO ai_attached VALUES(36,0,'att_01a2f54d125973b099a4bc9966b672bd');
INSERT INTO ai_attached VALUES(36,2,'att_01a2f54d12907743a407d21955eda525');
INSERT INTO ai_attached VALUES(36,2,'att_01a2f54d124c70378433403a55245584');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('ai_conversations',40);
CREATE INDEX ai_conversations_by_age ON ai_conversations (created_at);
CREATE INDEX ai_actions_by_owner ON ai_actions (tenant, user_id, id);
CREATE INDEX ai_actions_by_status ON ai_actions (tenant, user_id, status, id);
CREATE INDEX ai_actions_by_conversation ON ai_actions (tenant, user_id, conversation_id, id);
CREATE INDEX ai_actions_by_age ON ai_actions (created_at);
CREATE INDEX ai_actions_due ON ai_actions (due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX ai_outbox_due ON ai_outbox (subscriber, due_at, action_id);
CREATE INDEX ai_conversations_by_recency ON ai_conversations (tenant, user_id, updated_at, id);
CREATE INDEX ai_conversations_by_agent ON ai_conversations (tenant, user_id, agent_id, updated_at, id);
CREATE INDEX ai_attachments_by_owner ON ai_attachments (tenant, user_id, digest, size);
CREATE INDEX ai_attachments_due ON ai_attachments (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ai_attached_by_attachment ON ai_attached (attachment);
COMMIT;
