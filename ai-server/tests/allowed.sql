SELECT a.name, count(p.*), string_agg(p.comment, ', ' ORDER BY p.id) FROM authors a LEFT JOIN posts p ON p.author_id = a.id GROUP BY 1
SELECT p.comment, p.id FROM public.posts p WHERE comment ILIKE '%drop table%' OR comment ~ 'pg_sleep' -- DELETE
WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT sum(i) FROM n
SELECT rank() OVER (PARTITION BY author_id ORDER BY id), lag(id) OVER (ORDER BY id) FROM posts
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id), mode() WITHIN GROUP (ORDER BY id), stddev(id), bool_or(id > 1) FROM posts
SELECT date_trunc('month', now()), extract(year FROM current_date), to_char(now(), 'YYYY'), age(now()), now() AT TIME ZONE 'UTC'
SELECT to_date('2030', 'YYYY'), to_timestamp(0), make_interval(days => 1), date_part('dow', now()), interval '1 day' * 2
SELECT concat_ws('-', id, comment), format('%s', id), substring(comment FROM 1 FOR 2), trim(comment), regexp_replace(comment, 'a', 'b') FROM posts
SELECT json_agg(p), jsonb_agg(to_jsonb(p)), array_agg(id), json_build_object('n', count(*)) FROM posts p
SELECT key, value FROM jsonb_each_text('{"a": 1}') WHERE '{"a": 1}'::jsonb ? 'a' AND '[1]'::jsonb @> '1'
SELECT day::date FROM generate_series(now() - interval '2 days', now(), '1 day') AS day
SELECT u.name, u.position FROM unnest(ARRAY['a']) WITH ORDINALITY AS u (name, position)
SELECT a.name, latest.comment FROM authors a, LATERAL (SELECT * FROM posts WHERE author_id = a.id LIMIT 1) latest
SELECT DISTINCT ON (author_id) * FROM posts ORDER BY author_id, id DESC NULLS LAST FETCH FIRST 5 ROWS ONLY
SELECT author_id, count(*) FILTER (WHERE comment IS NOT NULL) FROM posts GROUP BY ROLLUP (author_id)
SELECT * FROM posts TABLESAMPLE system (100) ORDER BY random()
SELECT round(avg(id)::numeric(10, 2), 1), CAST(max(id) AS varchar(5)), coalesce(nullif(1, 1), greatest(1, 2)) FROM posts
SELECT to_tsvector('english', comment) @@ plainto_tsquery('hello'), md5(comment), array_to_string(ARRAY[1], ',') FROM posts
SELECT pg_size_pretty(pg_total_relation_size('posts')), pg_database_size(current_database()), version(), current_setting('work_mem')
SELECT pg_get_indexdef(indexrelid), obj_description(indrelid), format_type(23, NULL), pg_typeof(1), to_regclass('posts') FROM pg_index
SELECT table_name FROM information_schema.tables WHERE has_table_privilege('posts', 'SELECT')
SELECT relname, n_dead_tup FROM pg_stat_user_tables
SELECT rolname, rolsuper FROM pg_roles
SELECT * FROM pg_class LIMIT 1
SELECT * FROM pg_locks
VALUES (1, $$it's$$), (2, E'\'')
(SELECT 1) UNION (SELECT 2) ORDER BY 1
SELECT 1 AS "into", 2 AS update
SELECT FROM posts
