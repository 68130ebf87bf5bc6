-- The properties of each function that a reference could resolve to. $1: schemas, $2: names, $3: the search path.
SELECT (reference.position - 1)::int AS reference_index,
       n.nspname::text AS schema,
       p.proname::text AS name,
       p.oid < 16384 AS is_built_in,
       EXISTS (SELECT FROM pg_depend d
               WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e') AS is_from_extension,
       -- Postgres and extensions revoke their dangerous functions from PUBLIC.
       NOT p.prosecdef AND has_function_privilege('public', p.oid, 'EXECUTE') AS is_unprivileged,
       p.provolatile = 'i' AS is_immutable,
       p.provolatile = 's' AS is_stable,
       p.proparallel = 's' AS is_parallel_safe,
       p.pronargs >= 1 AND p.pronargs - p.pronargdefaults <= 1 AS is_unary,
       p.provariadic <> 0
           OR EXISTS (SELECT FROM pg_type t WHERE t.oid = p.proargtypes[0] AND t.typtype IN ('c', 'd', 'p')) AS accepts_row
FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS reference (schema, name, position)
JOIN pg_proc p ON p.proname = reference.name::name
JOIN pg_namespace n ON n.oid = p.pronamespace
WHERE (n.nspname = reference.schema::name OR reference.schema IS NULL AND n.nspname::text = ANY ($3::text[]))
  -- SQL cannot call these.
  AND NOT 'internal'::regtype::oid = ANY (p.proargtypes)
