//! Rendering of JSON Schemas as TypeScript types. A `depth` parameter is the indentation level of the rendered text.

use std::collections::HashMap;

use serde_json::Value;

use super::COMBINATOR_KEYWORDS;

const INDENT: &str = "  ";
/// Members that are longer than this in total are written one per line.
const MAX_INLINE_BLOCK_BYTES: usize = 80;
/// The constraints that a TypeScript type cannot express. They become JSDoc tags.
const CONSTRAINT_KEYWORDS: [&str; 9] =
    ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern", "format", "default"];

/// Renders types, and collects the type aliases that their references need.
#[derive(Default)]
pub(crate) struct TypeRenderer {
    aliases: String,
    alias_count: usize,
}

impl TypeRenderer {
    /// The `type` declarations that the rendered types refer to.
    pub(crate) fn aliases(&self) -> &str {
        &self.aliases
    }

    pub(crate) fn render_type(&mut self, schema: &Value, depth: usize) -> String {
        let mut visitor = SchemaVisitor { renderer: self, root_schema: schema, alias_by_reference: HashMap::new() };
        visitor.render_union(schema, depth)
    }
}

/// Renders one root schema, within which references are resolved.
struct SchemaVisitor<'a> {
    renderer: &'a mut TypeRenderer,
    root_schema: &'a Value,
    alias_by_reference: HashMap<&'a str, String>,
}

impl<'a> SchemaVisitor<'a> {
    fn render_union(&mut self, schema: &'a Value, depth: usize) -> String {
        self.render_variants(schema, depth).join(" | ")
    }

    /// The members of the union type that `schema` describes.
    fn render_variants(&mut self, schema: &'a Value, depth: usize) -> Vec<String> {
        if *schema == false {
            return vec!["never".to_owned()];
        }
        let constants = schema.get("const").into_iter().chain(iter_array(&schema["enum"]));
        let literals: Vec<_> = constants.map(Value::to_string).collect();
        if !literals.is_empty() {
            return literals;
        }
        let mut operands = self.render_intersection_operands(schema, depth);
        match operands.len() {
            0 => vec!["unknown".to_owned()],
            1 => operands.remove(0),
            _ => {
                let unions: Vec<_> = operands.iter().map(|variants| parenthesize_union(variants)).collect();
                vec![format!("({})", unions.join(" & "))]
            }
        }
    }

    /// One union for each keyword that constrains the value. The value's type is their intersection.
    fn render_intersection_operands(&mut self, schema: &'a Value, depth: usize) -> Vec<Vec<String>> {
        let mut operands: Vec<Vec<String>> = Vec::new();
        let is_type_redundant =
            has_subschemas(schema) && schema["type"] == "object" && schema.get("properties").is_none();
        if !is_type_redundant {
            let listed_types = iter_array(&schema["type"]).filter_map(Value::as_str);
            let type_names = schema["type"].as_str().into_iter().chain(listed_types);
            operands.push(type_names.map(|type_name| self.render_json_type(type_name, schema, depth)).collect());
        }
        if let Some(reference) = schema["$ref"].as_str() {
            operands.push(vec![self.get_or_declare_alias(reference)]);
        }
        for keyword in ["oneOf", "anyOf"] {
            let variants = iter_array(&schema[keyword]).flat_map(|variant| self.render_variants(variant, depth));
            operands.push(variants.collect());
        }
        for subschema in iter_array(&schema["allOf"]) {
            operands.push(self.render_variants(subschema, depth));
        }
        operands.retain(|variants| !variants.is_empty());
        operands
    }

    fn render_json_type(&mut self, type_name: &str, schema: &'a Value, depth: usize) -> String {
        match type_name {
            "integer" | "number" => "number".to_owned(),
            "string" | "boolean" | "null" => type_name.to_owned(),
            "array" if schema.get("prefixItems").is_some() => self.render_tuple(schema, depth),
            "array" => parenthesize_union(&self.render_variants(&schema["items"], depth)) + "[]",
            "object" => self.render_object(schema, depth),
            _ => "unknown".to_owned(),
        }
    }

    fn render_tuple(&mut self, schema: &'a Value, depth: usize) -> String {
        let elements: Vec<_> = iter_array(&schema["prefixItems"]).map(|item| self.render_union(item, depth)).collect();
        format!("[{}]", elements.join(", "))
    }

    fn render_object(&mut self, schema: &'a Value, depth: usize) -> String {
        let mut members = Vec::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let is_required = iter_array(&schema["required"]).any(|required_name| required_name == name);
            let modifier = if is_required { "" } else { "?" };
            let member = format!("{}{modifier}: {}", format_key(name), self.render_union(property, depth + 1));
            members.push(add_doc_comment(&describe_property(property), member, depth + 1));
        }
        if let Some(value_type) = self.render_index_signature_type(schema, depth + 1) {
            members.push(format!("[key: string]: {value_type}"));
        }
        format_block(members, depth)
    }

    /// The type of an object's undeclared properties, or `None` if the object needs no index signature.
    fn render_index_signature_type(&mut self, schema: &'a Value, depth: usize) -> Option<String> {
        let has_properties = schema["properties"].as_object().is_some_and(|properties| !properties.is_empty());
        let pattern_schema = schema["patternProperties"].as_object().and_then(|patterns| patterns.values().next());
        match pattern_schema.or(schema.get("additionalProperties")) {
            // TypeScript requires the declared properties to match the index signature too.
            Some(value_schema) if *value_schema != false && has_properties => Some("unknown".to_owned()),
            Some(value_schema) if *value_schema != false => Some(self.render_union(value_schema, depth)),
            None if schema.get("properties").is_none() => Some("unknown".to_owned()),
            _ if has_properties || has_subschemas(schema) => None,
            _ => Some("never".to_owned()),
        }
    }

    fn get_or_declare_alias(&mut self, reference: &'a str) -> String {
        if let Some(alias) = self.alias_by_reference.get(reference) {
            return alias.clone();
        }
        let Some(target) = reference.strip_prefix('#').and_then(|pointer| self.root_schema.pointer(pointer)) else {
            return "unknown".to_owned();
        };
        self.renderer.alias_count += 1;
        let alias = format_alias_name(reference, self.renderer.alias_count);
        // The alias is registered before its target is rendered, because the target can refer to it.
        self.alias_by_reference.insert(reference, alias.clone());
        let target_type = self.render_union(target, 0);
        self.renderer.aliases += &format!("type {alias} = {target_type};\n");
        alias
    }
}

/// The items of `array`, or none if it is another kind of value.
fn iter_array(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn has_subschemas(schema: &Value) -> bool {
    ["$ref"].iter().chain(&COMBINATOR_KEYWORDS).any(|keyword| schema.get(keyword).is_some())
}

fn parenthesize_union(variants: &[String]) -> String {
    match variants {
        [variant] => variant.clone(),
        _ => format!("({})", variants.join(" | ")),
    }
}

fn format_alias_name(reference: &str, sequence_number: usize) -> String {
    let last_segment = reference.rsplit('/').next().unwrap_or_default();
    let letters: String = last_segment.chars().filter(char::is_ascii_alphabetic).collect();
    let base_name = if letters.is_empty() { "Recursive" } else { &letters };
    format!("{base_name}{sequence_number}")
}

/// The description of a property, followed by its constraints as JSDoc tags.
fn describe_property(property: &Value) -> String {
    let mut parts = Vec::new();
    if let Some(description) = property["description"].as_str() {
        parts.push(description.to_owned());
    }
    for keyword in CONSTRAINT_KEYWORDS {
        let constraint = &property[keyword];
        if !constraint.is_null() {
            parts.push(format!("@{keyword} {constraint}"));
        }
    }
    parts.join(" ")
}

/// Formats a property name, in quotes unless it is an identifier.
pub(crate) fn format_key(name: &str) -> String {
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    if is_identifier { name.to_owned() } else { Value::from(name).to_string() }
}

/// Puts `comment` above `member` as one line of JSDoc, unless it is blank.
pub(crate) fn add_doc_comment(comment: &str, member: String, depth: usize) -> String {
    let words: Vec<_> = comment.split_whitespace().collect();
    if words.is_empty() {
        return member;
    }
    let escaped_comment = words.join(" ").replace("*/", "*\\/");
    format!("/** {escaped_comment} */\n{}{member}", INDENT.repeat(depth))
}

/// Formats `members` between braces, on one line if they are short.
pub(crate) fn format_block(members: Vec<String>, depth: usize) -> String {
    let single_line = members.join("; ");
    if single_line.is_empty() {
        return "{}".to_owned();
    }
    if single_line.len() <= MAX_INLINE_BLOCK_BYTES && !single_line.contains('\n') {
        return format!("{{ {single_line} }}");
    }
    let indent = INDENT.repeat(depth);
    let lines: String = members.iter().map(|member| format!("{indent}{INDENT}{member};\n")).collect();
    format!("{{\n{lines}{indent}}}")
}
