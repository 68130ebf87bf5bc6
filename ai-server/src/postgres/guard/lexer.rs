//! A lexer that yields a statement's identifiers exactly as Postgres will read them.
//!
//! Identifiers come from tokens, not from a syntax tree, so no grammar production can hide one. Input that Postgres
//! lexes differently depending on its version or settings is rejected.

use super::Rejection;

const MAX_TOKENS: usize = 10_000;
const MAX_NESTING_DEPTH: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Token {
    /// A keyword or an unquoted identifier, in lower case.
    Word(String),
    QuotedIdentifier(String),
    /// Contains the value only for a standard literal: one with no prefix and no dollar quotes.
    StringLiteral(Option<String>),
    Number,
    Symbol(char),
}

impl Token {
    pub(super) fn as_identifier(&self) -> Option<&str> {
        if let Self::Word(name) | Self::QuotedIdentifier(name) = self { Some(name) } else { None }
    }
}

/// Returns the tokens of `sql`, and its text without the trailing semicolon.
pub(super) fn tokenize(sql: &str) -> Result<(Vec<Token>, &str), Rejection> {
    if sql.contains(|character: char| character.is_ascii_control() && !character.is_ascii_whitespace()) {
        return Err("The statement holds a control character.".into());
    }
    let mut lexer = Lexer { remaining: sql };
    let mut tokens = Vec::new();
    let mut text_before_semicolon = None;
    let mut depth = 0usize;
    loop {
        lexer.skip_whitespace_and_comments()?;
        let token_offset = sql.len() - lexer.remaining.len();
        let Some(token) = lexer.read_token()? else { return Ok((tokens, text_before_semicolon.unwrap_or(sql))) };
        match token {
            Token::Symbol(';') => {
                text_before_semicolon.get_or_insert(&sql[..token_offset]);
                continue;
            }
            _ if text_before_semicolon.is_some() => return Err("Send one statement at a time.".into()),
            Token::StringLiteral(_) if matches!(tokens.last(), Some(Token::StringLiteral(_))) => {
                return Err("Two strings stand side by side. Join them with `||`.".into());
            }
            Token::Symbol('(' | '[') => depth += 1,
            Token::Symbol(')' | ']') => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING_DEPTH || tokens.len() == MAX_TOKENS {
            return Err(format!(
                "The statement is nested more than {MAX_NESTING_DEPTH} deep, or has more than {MAX_TOKENS} parts. Simplify it."
            )
            .into());
        }
        tokens.push(token);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Backslash {
    Literal,
    Escape,
}

struct Lexer<'a> {
    remaining: &'a str,
}

impl<'a> Lexer<'a> {
    fn skip_whitespace_and_comments(&mut self) -> Result<(), Rejection> {
        loop {
            self.remaining = self.remaining.trim_ascii_start();
            if self.remaining.starts_with("--") {
                self.consume_while(|character| character != '\n' && character != '\r');
            } else if self.remaining.starts_with("/*") {
                self.remaining = strip_block_comment(self.remaining).ok_or("A comment is not closed.")?;
            } else {
                return Ok(());
            }
        }
    }

    fn read_token(&mut self) -> Result<Option<Token>, Rejection> {
        let Some(first_character) = self.remaining.chars().next() else { return Ok(None) };
        let token = match self.remaining.as_bytes() {
            [b'u' | b'U', b'&', b'"', ..] => return Err("Write the name plainly, without `U&`.".into()),
            [b'u' | b'U', b'&', b'\'', ..] => self.read_prefixed_string(2, Backslash::Literal)?,
            [b'e' | b'E', b'\'', ..] => self.read_prefixed_string(1, Backslash::Escape)?,
            [b'b' | b'B' | b'x' | b'X' | b'n' | b'N', b'\'', ..] => self.read_prefixed_string(1, Backslash::Literal)?,
            [b'\'', ..] => Token::StringLiteral(Some(self.read_quoted_text(Backslash::Literal)?)),
            [b'"', ..] => Token::QuotedIdentifier(self.read_quoted_text(Backslash::Literal)?),
            [b'$', ..] => self.read_dollar_quoted_string()?,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.read_number()?,
            _ if is_identifier_start(first_character) => {
                let word = self.consume_while(|character| is_dollar_tag_character(character) || character == '$');
                Token::Word(word.to_ascii_lowercase())
            }
            _ => {
                self.remaining = &self.remaining[1..];
                Token::Symbol(first_character)
            }
        };
        Ok(Some(token))
    }

    fn consume_while(&mut self, predicate: impl Fn(char) -> bool) -> &'a str {
        let length = self.remaining.find(|character| !predicate(character)).unwrap_or(self.remaining.len());
        let (consumed, remaining) = self.remaining.split_at(length);
        self.remaining = remaining;
        consumed
    }

    fn read_prefixed_string(&mut self, prefix_length: usize, backslash: Backslash) -> Result<Token, Rejection> {
        self.remaining = &self.remaining[prefix_length..];
        self.read_quoted_text(backslash)?;
        Ok(Token::StringLiteral(None))
    }

    /// Reads from the opening quote through the closing quote, and returns the text between them.
    fn read_quoted_text(&mut self, backslash: Backslash) -> Result<String, Rejection> {
        let mut characters = self.remaining.chars();
        let quote = characters.next();
        let mut content = String::new();
        while let Some(character) = characters.next() {
            let is_quote = Some(character) == quote;
            let is_doubled_quote = is_quote && characters.as_str().starts_with(character);
            if is_doubled_quote || (backslash == Backslash::Escape && character == '\\') {
                content.extend(characters.next());
            } else if is_quote {
                self.remaining = characters.as_str();
                return Ok(content);
            } else {
                content.push(character);
            }
        }
        Err("A quote is not closed.".into())
    }

    fn read_dollar_quoted_string(&mut self) -> Result<Token, Rejection> {
        let input = self.remaining;
        self.remaining = &input[1..];
        let tag = self.consume_while(is_dollar_tag_character);
        if starts_with_digit(tag) || !self.remaining.starts_with('$') {
            return Err("There are no parameters such as `$1`. Write the values into the statement.".into());
        }
        let (delimiter, body) = input.split_at(tag.len() + "$$".len());
        let (_, after_string) = body.split_once(delimiter).ok_or("A dollar quote is not closed.")?;
        self.remaining = after_string;
        Ok(Token::StringLiteral(None))
    }

    fn read_number(&mut self) -> Result<Token, Rejection> {
        self.consume_while(|character| character.is_ascii_digit() || character == '.');
        if let Some(exponent) = self.remaining.strip_prefix(['e', 'E']) {
            let unsigned_exponent = exponent.trim_prefix(['+', '-']);
            if starts_with_digit(unsigned_exponent) {
                self.remaining = unsigned_exponent;
                self.consume_while(|character| character.is_ascii_digit());
            }
        }
        if self.remaining.starts_with(is_identifier_start) {
            return Err("A number runs into a word. Write plain digits, with a space after them.".into());
        }
        Ok(Token::Number)
    }
}

/// Returns the text after the block comment at the start of `text`, or `None` if it is unterminated. Block comments nest.
fn strip_block_comment(text: &str) -> Option<&str> {
    let mut offset = 0;
    let mut depth = 0;
    loop {
        match text.as_bytes().get(offset..offset + 2)? {
            b"/*" => {
                depth += 1;
                offset += 2;
            }
            b"*/" if depth == 1 => return Some(&text[offset + 2..]),
            b"*/" => {
                depth -= 1;
                offset += 2;
            }
            _ => offset += 1,
        }
    }
}

/// Postgres treats every non-ASCII character as a letter, including the no-break space.
fn is_identifier_start(character: char) -> bool {
    character.is_ascii_alphabetic() || character == '_' || !character.is_ascii()
}

fn is_dollar_tag_character(character: char) -> bool {
    is_identifier_start(character) || character.is_ascii_digit()
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|character: char| character.is_ascii_digit())
}
