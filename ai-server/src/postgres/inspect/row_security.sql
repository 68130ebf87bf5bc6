-- Filter: schema. Tables with row security or policies come first.
SELECT total, json_strip_nulls(json_build_object(
           'table', format('%I.%I', nspname, relname),
           'enabled', relrowsecurity,
           'forced', relforcerowsecurity,
           'policyCount', (SELECT count(*) FROM pg_policy WHERE polrelid = page.oid),
           'policies', (SELECT json_agg(policy) FROM (
               SELECT json_build_object(
                   'name', p.polname,
                   'command', CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                                            WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                   'permissive', coalesce(to_jsonb(p) -> 'polpermissive', 'true'),
                   'roles', (SELECT json_agg(CASE role WHEN 0 THEN 'public' ELSE pg_get_userbyid(role) END) FROM unnest(p.polroles) role),
                   'using', left(pg_get_expr(p.polqual, p.polrelid), 500),
                   'withCheck', left(pg_get_expr(p.polwithcheck, p.polrelid), 500)) AS policy
               FROM pg_policy p WHERE p.polrelid = page.oid ORDER BY p.polname LIMIT 20) listed)))::text AS item
FROM (
    SELECT count(*) OVER () AS total, c.oid, c.relname, c.relrowsecurity, c.relforcerowsecurity, n.nspname
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p')
      AND coalesce(lower(n.nspname) = lower($4::text::json ->> 'schema'), n.nspname !~ '^pg_' AND n.nspname <> 'information_schema')
      AND concat(n.nspname, '.', c.relname) ILIKE ALL ($3::text[])
    ORDER BY c.relrowsecurity DESC, c.oid IN (SELECT polrelid FROM pg_policy) DESC, n.nspname, c.relname
    LIMIT $1 OFFSET $2
) page
