-- The ten statements with the highest total execution time. The column was renamed in version 13.
SELECT coalesce(json_agg(listed), '[]')::text
FROM (
    SELECT left(query, 300) AS query, calls, round(total_ms, 1) AS "totalMs", round(total_ms / nullif(calls, 0), 2) AS "meanMs", rows
    FROM {schema}.pg_stat_statements s,
         LATERAL (SELECT coalesce(figures ->> 'total_exec_time', figures ->> 'total_time')::numeric AS total_ms FROM to_jsonb(s) figures) t
    WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
    ORDER BY total_ms DESC
    LIMIT 10
) listed
