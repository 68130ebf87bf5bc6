DELETE FROM posts
SELECT 1; SELECT 2
WITH gone AS (DELETE FROM posts RETURNING id) SELECT * FROM gone
WITH a AS (SELECT 1) UPDATE posts SET comment = ''
SELECT * FROM (WITH made AS (INSERT INTO posts DEFAULT VALUES RETURNING id) TABLE made) inner_query
SELECT * INTO copied FROM posts
(SELECT * INTO copied FROM posts) UNION SELECT * FROM posts
SELECT * FROM posts FOR KEY SHARE
SELECT * FROM (SELECT * FROM posts FOR NO KEY UPDATE) locked
EXPLAIN ANALYZE DELETE FROM posts
EXPLAIN (ANALYZE) CREATE TABLE copied AS SELECT 1
EXPLAIN ANALYZE SELECT pg_sleep(0)
EXPLAIN EXECUTE prepared
SET ROLE postgres
SELECT pg_sleep_for('0 s')
SELECT U&"pg\005fsleep"(0)
SELECT "pg_catalog" . "pg_sleep" (0)
SELECT (0::float8).pg_sleep
SELECT n.pg_sleep FROM generate_series(0, 0) n
SELECT n.pg_advisory_lock FROM unnest(ARRAY[1::bigint]) n
SELECT p.touch FROM posts p
SELECT upper(p) FROM posts p
SELECT claims_to_be_pure()
SELECT * FROM posts, LATERAL pg_advisory_lock(id)
SELECT * FROM ROWS FROM (pg_sleep(0))
SELECT 1 ORDER BY pg_advisory_xact_lock(1) IS NULL
SELECT count(*) FILTER (WHERE pg_try_advisory_lock(1)) FROM posts
VALUES (nextval('posts_id_seq'))
SELECT set_config('role', 'postgres', false)
SELECT query_to_xml('SELECT 1', true, true, '')
SELECT table_to_xml('pg_authid', true, true, '')
SELECT * FROM ts_stat('SELECT to_tsvector(''a'')')
SELECT ts_rewrite('a', 'SELECT ''a''::tsquery, ''b''::tsquery')
SELECT pg_read_file('PG_VERSION')
SELECT pg_ls_dir('.')
SELECT lo_creat(-1)
SELECT pg_notify('a', 'b')
SELECT pg_cancel_backend(0)
SELECT pg_stat_reset()
SELECT txid_current()
SELECT setseed(0)
TABLE pg_authid
SELECT 1 UNION ALL TABLE pg_catalog.pg_shadow
SELECT * FROM information_schema.user_mapping_options
SELECT * FROM pg_stats
SELECT current_setting('primary_conninfo')
SELECT current_setting('primary_' || 'conninfo')
SELECT 'a\'; SELECT 1 --'
SELECT 1) AS a, (SELECT 2
SELECT * FROM not_installed(1) AS t (x int)
SELECT current_setting('app.database_url')
