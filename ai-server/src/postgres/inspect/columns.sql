-- Filter: table, an oid.
SELECT count(*) OVER () AS total, json_strip_nulls(json_build_object(
           'name', quote_ident(a.attname),
           'type', format_type(a.atttypid, a.atttypmod),
           'nullable', NOT a.attnotnull,
           'default', CASE WHEN to_jsonb(a) ->> 'attidentity' <> '' THEN 'identity' ELSE left(pg_get_expr(d.adbin, d.adrelid), 200) END,
           'values', (SELECT json_agg(enumlabel) FROM (
                          SELECT enumlabel FROM pg_enum WHERE enumtypid = a.atttypid ORDER BY enumsortorder LIMIT 100) labels),
           'comment', left(col_description(a.attrelid, a.attnum), 500)))::text AS item
FROM pg_attribute a
LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attrelid = ($4::text::json ->> 'table')::oid AND a.attnum > 0 AND NOT a.attisdropped
  AND concat_ws(' ', a.attname, col_description(a.attrelid, a.attnum)) ILIKE ALL ($3::text[])
ORDER BY a.attnum
LIMIT $1 OFFSET $2
