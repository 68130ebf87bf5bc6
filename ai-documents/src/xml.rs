//! A streaming visitor over one XML part of an archive.

use std::{io::BufReader, ops::ControlFlow};

use quick_xml::{
    XmlVersion,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};

use crate::{
    container::Archive,
    deadline::Deadline,
    error::{ExtractError, Result},
};

const MAX_DEPTH: usize = 500;
const EVENTS_PER_DEADLINE_CHECK: u64 = 4096;

/// Element names are local names, without a namespace prefix.
pub(crate) enum Node<'a> {
    Start(&'a str, &'a BytesStart<'a>),
    Text(&'a str),
    End(&'a str),
}

/// Calls `visit_node` with each node of `part_name`, until it breaks or fails. `skipped_elements` are omitted with all
/// their content.
pub(crate) fn visit_part(
    archive: &mut Archive<'_>,
    part_name: &str,
    skipped_elements: &[&str],
    deadline: Deadline,
    mut visit_node: impl FnMut(Node<'_>) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let part = archive.by_name(part_name).map_err(ExtractError::from_parse_error)?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(part));
    reader.config_mut().expand_empty_elements = true;
    let mut event_buffer = Vec::new();
    let mut depth = 0;
    // The depth of the outermost open element that is skipped.
    let mut skipped_depth = None;
    for event_index in 0u64.. {
        if event_index.is_multiple_of(EVENTS_PER_DEADLINE_CHECK) {
            deadline.check_expiry()?;
        }
        event_buffer.clear();
        let control_flow = match reader.read_event_into(&mut event_buffer).map_err(ExtractError::from_parse_error)? {
            Event::Start(_) if depth == MAX_DEPTH => return Err(ExtractError::TooComplex),
            Event::Start(element) => {
                depth += 1;
                let name = element.local_name().into_inner();
                if skipped_depth.is_none() && skipped_elements.contains(&name) {
                    skipped_depth = Some(depth);
                }
                if skipped_depth.is_some() {
                    continue;
                }
                visit_node(Node::Start(name, &element))?
            }
            Event::End(element) => {
                let is_skipped = skipped_depth.is_some();
                if skipped_depth == Some(depth) {
                    skipped_depth = None;
                }
                depth -= 1;
                if is_skipped {
                    continue;
                }
                visit_node(Node::End(element.local_name().into_inner()))?
            }
            Event::Eof if depth > 0 => return Err(ExtractError::Corrupt),
            Event::Eof => break,
            _ if skipped_depth.is_some() => continue,
            Event::Text(text) => visit_node(Node::Text(&text))?,
            Event::CData(text) => visit_node(Node::Text(&text))?,
            Event::GeneralRef(entity) => match entity.resolve_char_ref().map_err(ExtractError::from_parse_error)? {
                Some(character) => visit_node(Node::Text(character.encode_utf8(&mut [0; 4])))?,
                None => visit_node(Node::Text(resolve_xml_entity(&entity).ok_or(ExtractError::Corrupt)?))?,
            },
            _ => continue,
        };
        if control_flow.is_break() {
            break;
        }
    }
    Ok(())
}

pub(crate) fn get_attribute(element: &BytesStart<'_>, local_name: &str) -> Option<String> {
    let mut attributes = element.attributes();
    let attribute = attributes
        .with_checks(false)
        .map_while(Result::ok)
        .find(|attribute| attribute.key.local_name().into_inner() == local_name)?;
    Some(attribute.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}
