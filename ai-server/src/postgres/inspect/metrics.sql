-- The metrics, and the schema of pg_stat_statements. Each list contains the top ten.
WITH sessions AS (
    SELECT * FROM pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NOT NULL
)
SELECT json_strip_nulls(json_build_object(
    'version', current_setting('server_version'),
    'database', current_database(),
    'role', current_user,
    'bytes', pg_database_size(current_database()),
    'isReplica', pg_is_in_recovery(),
    'statisticsSince', d.stats_reset,
    'connections', json_build_object(
        'max', current_setting('max_connections')::int,
        'total', (SELECT count(*) FROM sessions),
        'byState', (SELECT json_object_agg(state, n) FROM (
            SELECT coalesce(state, 'hidden from this role') AS state, count(*) AS n FROM sessions GROUP BY 1) states)),
    'cacheHitRatio', round(d.blks_hit::numeric / nullif(d.blks_hit + d.blks_read, 0), 4),
    'commits', d.xact_commit,
    'rollbacks', d.xact_rollback,
    'deadlocks', d.deadlocks,
    'tempBytes', d.temp_bytes,
    'longestRunning', (SELECT coalesce(json_agg(listed), '[]') FROM (
        SELECT pid, usename AS role, state, round(extract(epoch FROM now() - xact_start)::numeric, 1) AS seconds, left(query, 300) AS query
        FROM sessions WHERE datid = d.datid AND xact_start IS NOT NULL AND pid <> pg_backend_pid()
        ORDER BY xact_start LIMIT 10) listed),
    'waitingForLocks', (SELECT coalesce(json_agg(listed), '[]') FROM (
        SELECT l.pid, l.mode, l.relation::regclass::text AS "table", pg_blocking_pids(l.pid) AS "blockedBy", left(s.query, 300) AS query
        FROM pg_locks l JOIN sessions s ON s.pid = l.pid WHERE NOT l.granted AND s.datid = d.datid
        ORDER BY s.query_start LIMIT 10) listed),
    'vacuum', json_build_object(
        'oldestTransactionAge', (SELECT age(datfrozenxid) FROM pg_database WHERE oid = d.datid),
        'mostDeadRows', (SELECT coalesce(json_agg(listed), '[]') FROM (
            SELECT oid::regclass::text AS "table", pg_stat_get_dead_tuples(oid) AS "deadRows", pg_stat_get_live_tuples(oid) AS "liveRows",
                   greatest(pg_stat_get_last_vacuum_time(oid), pg_stat_get_last_autovacuum_time(oid)) AS "lastVacuum"
            FROM pg_class WHERE relkind IN ('r', 'm') AND oid >= 16384 AND pg_stat_get_dead_tuples(oid) > 0
            ORDER BY 2 DESC LIMIT 10) listed))))::text,
    (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_stat_statements')
FROM pg_stat_database d
WHERE d.datname = current_database()
