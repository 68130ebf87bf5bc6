use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::limits;

/// What a mutation would change, as the user sees it before confirming.
///
/// ```
/// use ai_runtime::{Preview, Record};
///
/// let preview = Preview::new("Refund order 1001")
///     .record(Record::new("order", 1001).version(3).change("refundedCents", 0, 500));
/// assert_eq!(preview.records[0].changes[0].after, 500);
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Preview {
    /// One line that says what will happen.
    pub summary: String,
    /// The records that will change. They are compared again at confirmation.
    pub records: Vec<Record>,
}

/// One record of a [`Preview`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Record {
    /// Its kind, such as `order`.
    pub entity: String,
    /// Its id among that kind.
    pub id: String,
    /// What the user calls it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Anything that differs once the record has been edited: a counter, a timestamp or a hash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Value>,
    /// The fields that will change.
    pub changes: Vec<Change>,
    /// Why a value given to the builder methods could not be serialised. It fails the whole preview.
    #[serde(skip)]
    serialization_error: Option<String>,
}

/// One field of a [`Record`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// The field's name.
    pub field: String,
    /// Its value now; `null` for a record that does not exist yet.
    pub before: Value,
    /// Its value afterwards; `null` for a record that is deleted.
    pub after: Value,
}

/// Why a preview cannot be stored.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PreviewError {
    #[error("the preview contains a value that cannot be serialised as JSON: {0}")]
    Unserializable(String),
    #[error("the preview is larger than {} bytes", limits::MAX_PREVIEW_BYTES)]
    TooLarge,
    #[error("the preview cannot be stored: {0}")]
    Json(#[from] serde_json::Error),
}

impl Preview {
    /// A preview with no records yet.
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), records: Vec::new() }
    }

    /// Adds a record.
    #[must_use]
    pub fn record(mut self, record: Record) -> Self {
        self.records.push(record);
        self
    }

    /// Adds many records.
    #[must_use]
    pub fn records(mut self, records: impl IntoIterator<Item = Record>) -> Self {
        self.records.extend(records);
        self
    }

    /// Round-trips the preview through JSON, so that the user and the re-check see the same values.
    pub(crate) fn normalize(&self) -> Result<Self, PreviewError> {
        if let Some(error) = self.records.iter().find_map(|record| record.serialization_error.as_ref()) {
            return Err(PreviewError::Unserializable(error.clone()));
        }
        let json = serde_json::to_vec(self)?;
        if json.len() > limits::MAX_PREVIEW_BYTES {
            return Err(PreviewError::TooLarge);
        }
        Ok(serde_json::from_slice(&json)?)
    }

    /// Names each record whose version or changes differ in `other`, or that only one side has, with the first field
    /// that differs.
    pub(crate) fn list_differences(&self, other: &Self) -> Vec<String> {
        let expected = self.collect_fields();
        let actual = other.collect_fields();
        let keys: BTreeSet<_> = expected.keys().chain(actual.keys()).collect();
        let changed_keys = keys.into_iter().filter(|key| expected.get(key) != actual.get(key));
        let descriptions = changed_keys.map(|key @ (entity, id)| {
            let pairs = expected.get(key).into_iter().flatten().zip(actual.get(key).into_iter().flatten());
            match pairs.filter(|(expected, actual)| expected != actual).find_map(|(field, _)| field.name) {
                Some(name) => format!("{entity} {id} ({name})"),
                None => format!("{entity} {id}"),
            }
        });
        descriptions.collect()
    }

    /// The compared fields of each record, in an order that does not depend on how the preview was built.
    fn collect_fields(&self) -> BTreeMap<(&str, &str), Vec<ComparedField<'_>>> {
        let mut fields_by_record = BTreeMap::<_, Vec<_>>::new();
        for record in &self.records {
            let fields = fields_by_record.entry(record.key()).or_default();
            if let Some(version) = &record.version {
                fields.push(ComparedField { name: None, before: version, after: version });
            }
            for Change { field, before, after } in &record.changes {
                fields.push(ComparedField { name: Some(field), before, after });
            }
        }
        for fields in fields_by_record.values_mut() {
            fields.sort_by_key(|field| field.name);
        }
        fields_by_record
    }
}

#[derive(PartialEq)]
struct ComparedField<'a> {
    /// `None` for the record's version.
    name: Option<&'a str>,
    before: &'a Value,
    after: &'a Value,
}

impl Record {
    /// A record with no changes yet.
    pub fn new(entity: impl Into<String>, id: impl ToString) -> Self {
        Self {
            entity: entity.into(),
            id: id.to_string(),
            label: None,
            version: None,
            changes: Vec::new(),
            serialization_error: None,
        }
    }

    /// Names the record for the user. Labels are not compared at confirmation.
    #[must_use]
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// Makes any edit to the record stop the mutation, and not only an edit to the fields shown.
    #[must_use]
    pub fn version(mut self, version: impl Serialize) -> Self {
        self.version = Some(self.serialize_value(version));
        self
    }

    /// Adds a field. Pass `()` for a side that does not exist.
    #[must_use]
    pub fn change(mut self, field: impl Into<String>, before: impl Serialize, after: impl Serialize) -> Self {
        let before = self.serialize_value(before);
        let after = self.serialize_value(after);
        self.changes.push(Change { field: field.into(), before, after });
        self
    }

    pub(crate) fn key(&self) -> (&str, &str) {
        (&self.entity, &self.id)
    }

    fn serialize_value(&mut self, value: impl Serialize) -> Value {
        serde_json::to_value(value)
            .inspect_err(|error| self.serialization_error = Some(error.to_string()))
            .unwrap_or_default()
    }
}
