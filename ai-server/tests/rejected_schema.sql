CREATE TABLE posts (id serial PRIMARY KEY, comment text);
CREATE FUNCTION touch(posts) RETURNS int LANGUAGE sql AS 'UPDATE posts SET comment = NULL RETURNING 1';
CREATE FUNCTION claims_to_be_pure() RETURNS void LANGUAGE sql IMMUTABLE AS 'SELECT pg_sleep(0)';
CREATE FUNCTION upper(posts) RETURNS void LANGUAGE sql AS 'SELECT pg_sleep(0)';
