//! Text to trees, in two passes.
//!
//! `serde_yaml` gives a scalar's type or its text, never both, and the text only to a caller who
//! knows that a scalar is next. So one pass learns the shape, and a second follows it for the text.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

use super::limits::{self, MAX_DEPTH, MAX_NODES, MAX_TEXT, TOO_DEEP, TOO_MANY};
use super::position::LineIndex;
use super::tree::{Content, Entry, Node, merge};
use super::{Fault, Position};

/// Every document that is not empty, with aliases and merges resolved.
pub(crate) fn load(text: &str) -> Result<Vec<Node>, Fault> {
    let text = text.trim_start_matches('\u{feff}');
    limits::check(text)?;
    let budget = Budget { nodes: Cell::new(MAX_NODES), text: Cell::new(MAX_TEXT) };
    let shapes: Vec<Shape> = serde_yaml::Deserializer::from_str(text)
        .map(|document| ShapePass { budget: &budget, depth: 0 }.deserialize(document))
        .collect::<Result<_, _>>()
        .map_err(fault)?;
    let source = Source { text, lines: LineIndex::new(text) };
    let mut documents = Vec::new();
    for (document, shape) in serde_yaml::Deserializer::from_str(text).zip(&shapes) {
        let node = TextPass { source: &source, shape }.deserialize(document).map_err(fault)?;
        if !matches!(node.content, Content::Null) {
            documents.push(node);
        }
    }
    Ok(documents)
}

fn fault(error: serde_yaml::Error) -> Fault {
    let at = error.location().map(|at| Position { line: at.line(), column: at.column() });
    let message = error.to_string();
    // The parser puts the whole path before our own messages, and has a limit on aliases too.
    let message = if message.contains(TOO_DEEP) {
        TOO_DEEP.to_owned()
    } else if message.contains(TOO_MANY) || message.contains("repetition limit") {
        TOO_MANY.to_owned()
    } else if let Some(Position { line, column }) = at {
        message.replacen(&format!(" at line {line} column {column}"), "", 1)
    } else {
        message
    };
    Fault::new(message, at)
}

enum Shape {
    Null,
    Scalar(Option<Value>),
    List(Vec<Shape>),
    Map(Vec<(Shape, Shape)>),
}

struct Budget {
    nodes: Cell<usize>,
    text: Cell<usize>,
}

fn spend<E: de::Error>(left: &Cell<usize>, amount: usize) -> Result<(), E> {
    left.set(left.get().checked_sub(amount).ok_or_else(|| E::custom(TOO_MANY))?);
    Ok(())
}

#[derive(Clone, Copy)]
struct ShapePass<'a> {
    budget: &'a Budget,
    depth: usize,
}

impl ShapePass<'_> {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(TOO_DEEP));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for ShapePass<'_> {
    type Value = Shape;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Shape, D::Error> {
        spend(&self.budget.nodes, 1)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ShapePass<'_> {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Shape, E> {
        Ok(Shape::Null)
    }

    fn visit_none<E>(self) -> Result<Shape, E> {
        Ok(Shape::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Shape, E> {
        Ok(Shape::Scalar(Some(value.into())))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Shape, E> {
        Ok(Shape::Scalar(Some(value.into())))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Shape, E> {
        Ok(Shape::Scalar(Some(value.into())))
    }

    // A number that JSON cannot hold stays text.
    fn visit_i128<E>(self, _: i128) -> Result<Shape, E> {
        Ok(Shape::Scalar(None))
    }

    fn visit_u128<E>(self, _: u128) -> Result<Shape, E> {
        Ok(Shape::Scalar(None))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Shape, E> {
        Ok(Shape::Scalar(Number::from_f64(value).map(Value::Number)))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Shape, E> {
        spend(&self.budget.text, text.len())?;
        Ok(Shape::Scalar(None))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Shape, A::Error> {
        let inner = self.deeper()?;
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(Shape::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Shape, A::Error> {
        let inner = self.deeper()?;
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry_seed(inner, inner)? {
            entries.push(entry);
        }
        Ok(Shape::Map(entries))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, _: A) -> Result<Shape, A::Error> {
        Err(de::Error::custom("YAML tags such as `!Ref` are not supported"))
    }
}

struct Source<'a> {
    text: &'a str,
    lines: LineIndex,
}

impl Source<'_> {
    /// The parser lends out most scalars as slices of the text, which tells where they are.
    fn offset_of(&self, scalar: &str) -> Option<usize> {
        let offset = scalar.as_ptr().addr().checked_sub(self.text.as_ptr().addr())?;
        (offset < self.text.len() && !scalar.is_empty()).then_some(offset)
    }
}

#[derive(Clone, Copy)]
struct TextPass<'a> {
    source: &'a Source<'a>,
    shape: &'a Shape,
}

impl<'de> DeserializeSeed<'de> for TextPass<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        match self.shape {
            Shape::Null => deserializer.deserialize_ignored_any(de::IgnoredAny).map(|_| Node::default()),
            Shape::Scalar(_) => deserializer.deserialize_str(self),
            Shape::List(_) | Shape::Map(_) => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for TextPass<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("what the first pass saw")
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        let offset = self.source.offset_of(text);
        let before = offset.and_then(|offset| self.source.text.get(..offset));
        let quoted = before.is_some_and(|before| before.ends_with(['"', '\'']));
        let typed = match self.shape {
            Shape::Scalar(typed) => typed.clone(),
            _ => None,
        };
        // A quoted `<<` is an ordinary key, which `visit_map` knows by its lack of a position.
        let offset = offset.filter(|_| !(quoted && text == "<<"));
        let at = offset.map(|offset| self.source.lines.position(offset.saturating_sub(quoted.into())));
        Ok(Node { at, content: Content::Scalar { text: text.to_owned(), typed } })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let Shape::List(shapes) = self.shape else {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        };
        let mut items = Vec::with_capacity(shapes.len());
        for shape in shapes {
            items.extend(list.next_element_seed(Self { shape, ..self })?);
        }
        Ok(Node { at: items.first().and_then(|item| item.at), content: Content::List(items) })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let Shape::Map(shapes) = self.shape else {
            return Err(de::Error::invalid_type(de::Unexpected::Map, &self));
        };
        let mut entries = Vec::with_capacity(shapes.len());
        let (mut sources, mut first, mut is_template) = (Vec::new(), None, false);
        for (key, value) in shapes {
            // A key such as `null` is a word like any other.
            let key = if matches!(key, Shape::Null) { &Shape::Scalar(None) } else { key };
            let seeds = (Self { shape: key, ..self }, Self { shape: value, ..self });
            let Some((Node { at, content }, value)) = map.next_entry_seed(seeds.0, seeds.1)? else {
                break;
            };
            first = first.or(at);
            match content {
                Content::Scalar { text, .. } if text == "<<" && at.is_some() => sources.push(value),
                Content::Scalar { text, .. } => entries.push(Entry { key: text, at, value }),
                _ => is_template = true,
            }
        }
        merge(&mut entries, sources).map_err(de::Error::custom)?;
        Ok(Node { at: first, content: if is_template { Content::Template } else { Content::Map(entries) } })
    }
}
