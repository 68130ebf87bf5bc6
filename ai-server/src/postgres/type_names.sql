-- It runs under the user's search path, so every name is schema-qualified.
SELECT coalesce(pg_catalog.textcat(coalesce(base.typname, element.typname)::pg_catalog.text, '[]'), t.typname::pg_catalog.text)
FROM pg_catalog.unnest($1::pg_catalog.oid[]) WITH ORDINALITY AS requested (oid, position)
JOIN pg_catalog.pg_type t ON t.oid OPERATOR(pg_catalog.=) requested.oid
LEFT JOIN pg_catalog.pg_type element ON element.typarray OPERATOR(pg_catalog.=) t.oid
LEFT JOIN pg_catalog.pg_type base ON base.oid OPERATOR(pg_catalog.=) element.typbasetype
ORDER BY requested.position
