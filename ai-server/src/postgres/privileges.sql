-- The role's read privileges, and whether a function could catch the error that detects row security. It also restores
-- the role's own search path ($1).
WITH membership AS (
    SELECT ARRAY(SELECT rolname::text FROM pg_roles WHERE rolname ~ '^pg_read' AND pg_has_role(oid, 'MEMBER')) AS roles,
           current_setting('is_superuser') = 'on' AS is_superuser
)
SELECT has_any_column_privilege('pg_authid', 'SELECT'),
       is_superuser OR 'pg_read_all_settings' = ANY (roles),
       is_superuser OR 'pg_read_all_stats' = ANY (roles),
       EXISTS (SELECT FROM pg_roles, unnest(rolconfig) setting WHERE setting ~ '^[^=]*\.'),
       EXISTS (SELECT FROM pg_class WHERE relrowsecurity)
           AND EXISTS (SELECT FROM pg_proc WHERE oid >= 16384 AND prosrc ~* 'except|catch'),
       set_config('search_path', (SELECT string_agg(quote_ident(name), ',') FROM unnest($1::text[]) name), true)
FROM membership
