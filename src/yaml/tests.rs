use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::limits::{TOO_DEEP, TOO_MANY};
use super::*;

#[test]
fn scalars_are_typed_or_kept_as_typed() {
    let text = "a: 1.30\nb: 012\nc: true\nd: ~\nnull: 0x10";
    assert_eq!(parse(text).unwrap(), json!({"a": 1.3, "b": "012", "c": true, "d": null, "null": 16}));
    assert_eq!(parse_as_text(text).unwrap(), json!({"a": "1.30", "b": "012", "c": "true", "d": null, "null": "0x10"}));
}

#[test]
fn empty_text_is_null_and_two_documents_are_refused() {
    for text in ["", "# nothing\n", "---\n", "\u{feff}"] {
        assert_eq!(parse(text).unwrap(), Value::Null);
    }
    assert!(parse("a: 1\n---\nb: 2").unwrap_err().contains("found 2"));
}

#[test]
fn own_keys_win_a_merge_and_then_the_earlier_source() {
    let value = parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3, '<<': 4}").unwrap();
    assert_eq!(value["c"], json!({"x": 3, "y": 1, "z": 2, "<<": 4}));
}

#[test]
fn repeated_key_is_refused_with_its_position() {
    assert_eq!(parse("x: 0\r\né: {é: 1, é: 2}").unwrap_err(), "the key \"é\" is repeated (line 2, column 11)");
}

#[test]
fn redefined_anchor_is_never_misread() {
    assert_eq!(parse("- &a 1\n- &a 2\n- *a").unwrap(), json!([1, 2, 2]));
    assert!(parse("- &a 1\n- &a 2\n- &b 3\n- *a").unwrap_err().contains("&a is defined twice"));
}

#[test]
fn nesting_stops_at_64_levels() {
    assert!(parse(&format!("{}{}", "[".repeat(64), "]".repeat(64))).is_ok());
    let hidden_closers = ["[\"]\",", "[']',", "[ #]\n", "{a: ", "[a'b,", "[!<]> ", "[&a "];
    for opener in ["[", "- "].into_iter().chain(hidden_closers) {
        assert!(parse(&opener.repeat(100_000)).unwrap_err().contains(TOO_DEEP), "{opener}");
    }
    assert!(parse("&a [*a]").unwrap_err().contains(TOO_DEEP));
}

#[test]
fn brackets_in_a_script_are_not_nesting() {
    let script = "  echo -e \"\\033[1m it's ${HOME}\" && [ -f x ] || f() {\n".repeat(500);
    assert!(parse(&format!("run: |\n{script}")).is_ok());
}

#[test]
fn many_merges_in_brackets_are_not_nesting() {
    let merges = "- <<: [*a, *b]\n".repeat(500);
    assert!(parse(&format!("- &a {{x: 1}}\n- &b {{y: 2}}\n{merges}")).is_ok());
}

#[test]
fn alias_bombs_are_refused() {
    let levels = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let deep = format!("a0: &a0 x\n{}", levels.collect::<String>());
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1000));
    for bomb in [deep, wide] {
        assert!(parse(&bomb).unwrap_err().contains(TOO_MANY));
    }
}

#[test]
fn words_that_yaml_1_1_would_convert_are_quoted() {
    for word in ["yes", "On", "y", "N", "012", "1:30", "~", "1_000", "2012-10-17", "=", "<<", ".inf", ""] {
        assert_eq!(emit(&json!(word)), format!("\"{word}\"\n"));
    }
    assert_eq!(emit(&json!(1e100)), "1.0e+100\n");
}

#[test]
fn output_is_block_yaml_in_ascii() {
    let value = json!([{"groups": ["system:nodes"], "more": {}, "note": "é\n😀"}]);
    assert_eq!(emit(&value), "- groups:\n    - system:nodes\n  more: {}\n  note: \"\\u00E9\\n\\U0001F600\"\n");
}

#[test]
fn long_keys_read_back() {
    let value = json!({"a": {"k".repeat(2000): [1], "l".repeat(2000): 2}});
    assert_eq!(parse(&emit(&value)).unwrap(), value);
}

fn values() -> impl Strategy<Value = Value> {
    let text = || prop_oneof![any::<String>(), "[ -~\n]{0,6}", "[yn<:{}0-9.e-]{0,4}"];
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_emitted_reads_back(value in values()) {
        let text = emit(&value);
        prop_assert!(text.is_ascii());
        prop_assert_eq!(parse(&text).unwrap(), value);
    }

    #[test]
    fn no_text_panics(text in "([\\[\\]{}:,?&*!|>'\"#%a1é\n\t -]|<<|: |- |---\n){0,40}") {
        let _ = parse(&text);
    }
}
