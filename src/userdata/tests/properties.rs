//! Whatever the user writes reads back unchanged, and changes nothing around it.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::readers::*;
use super::*;

fn text() -> impl Strategy<Value = String> {
    let syntax = prop::sample::select(
        &[
            "\n--eksup-0-part\n",
            "\n--eksup-1-part--\n",
            "\n--//\n",
            "</powershell>",
            "<persist>",
            "'",
            "'''",
            "\"",
            "\"\"\"",
            "\\",
            "$HOME",
            "`",
            "\n",
            "\r\n",
            "\n\n",
            "\0",
            "\u{7f}",
            "\u{85}",
            "\u{2028}",
            "’",
            "é",
            "日本",
            "😀",
            "\u{feff}",
            ": ",
            " #",
            "\n---\n",
            "]\n[",
            "yes",
            "0644",
        ][..],
    );
    let piece = prop_oneof![3 => syntax.prop_map(str::to_owned), 2 => "[ -~]{0,6}", 1 => ".{0,3}"];
    prop::collection::vec(piece, 0..6).prop_map(|pieces| pieces.concat())
}

fn table() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i16>().prop_map(|number| Value::from(f64::from(number) / 4.0)),
        text().prop_map(Value::from),
    ];
    let map =
        |values| prop::collection::vec((prop_oneof![text(), "[a-z]{1,3}"], values), 1..4).prop_map(Value::from_iter);
    let values = scalar.prop_recursive(3, 16, 3, move |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), map(inner)]
    });
    map(values.boxed())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn al2023_text_stays_text(command in text(), content in text(), unit in text(), config in table()) {
        let (command, unit) = (format!("echo {command}"), format!("[Unit]\n{unit}"));
        let document = self_managed(json!({
            "preBootstrapCommands": [command],
            "files": [{ "path": "/etc/é a", "content": content, "mode": "600" }],
            "systemdUnits": [{ "name": "a.service", "content": unit }],
            "kubeletExtraConfig": config,
        }));
        prop_assert!(document.is_ascii() && !document.contains("\n--//"));
        let (scripts, files) = (scripts(&document), cloud_init_files(&document));
        prop_assert_eq!((scripts.len(), files.len()), (2, 3));
        prop_assert_eq!(&scripts[0], &format!("#!/bin/bash\n{command}"));
        prop_assert_eq!(&files["/etc/é a"], &(content, 0o600));
        prop_assert_eq!(&files["/etc/systemd/system/a.service"], &(unit, 0o644));
        prop_assert_eq!(&node_configs(&document)[0]["spec"]["kubelet"]["config"], &config);
    }

    #[test]
    fn ignition_text_stays_text(command in text(), content in text(), unit in text()) {
        let (command, unit) = (format!("#!/bin/sh\n{command}"), format!("[Install]\nA={}", unit.replace('\n', "\\\n")));
        let document = self_managed(json!({
            "ami": IMAGE,
            "bootstrapFormat": "ignition",
            "overrideBootstrapCommand": command,
            "files": [{ "path": "/opt/a", "content": content }],
            "systemdUnits": [{ "name": "a.service", "content": unit }],
        }));
        let files = ignition_files(&document);
        prop_assert_eq!(files.len(), 4);
        prop_assert_eq!(&files["/etc/eksup/bootstrap"].0, &command);
        prop_assert_eq!(&files["/opt/a"], &(content, 0o644));
        prop_assert_eq!(&ignition_unit(&document, "a.service")["contents"], &json!(unit));
    }

    #[test]
    fn bottlerocket_settings_read_back(given in table()) {
        let fields = json!({ "amiFamily": "Bottlerocket", "bottlerocket": { "settings": { "own": given } } });
        prop_assert_eq!(&settings(&self_managed(fields.clone()))["own"], &given);
        match render(&group(fields), GroupKind::Managed, &CLUSTER) {
            Ok(document) => prop_assert_eq!(settings(&document.unwrap()), json!({ "own": given })),
            Err(error) => prop_assert!(error.to_string().contains("which EKS cannot merge")),
        }
    }

    #[test]
    fn windows_text_stays_text(command in text()) {
        let document = managed(json!({ "amiFamily": WINDOWS, "preBootstrapCommands": [command] })).unwrap();
        prop_assert!(document.is_ascii());
        prop_assert_eq!(document.matches('<').count(), 2);
        let code = document.strip_prefix("<powershell>\n").unwrap();
        prop_assert_eq!(powershell_block(code), (command, "</powershell>\n"));
    }

    #[test]
    fn label_reads_back_or_is_refused(value in prop_oneof![text(), "[a-z0-9._-]{0,9}"]) {
        match render(&group(json!({ "labels": { "z": value } })), GroupKind::SelfManaged, &CLUSTER) {
            Ok(document) => prop_assert_eq!(
                &node_configs(&document.unwrap())[0]["spec"]["kubelet"]["flags"],
                &json!([format!("--node-labels={LABELS},z={value}")])
            ),
            Err(error) => prop_assert!(error.to_string().contains("labels holds a character")),
        }
    }
}
