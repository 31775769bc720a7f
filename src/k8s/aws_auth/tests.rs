use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const NODES: &str = "arn:aws:iam::012345678901:role/nodes";
const THEIR_ROLES: &str = "\
# Added by hand.
- rolearn: arn:aws:iam::012345678901:role/admins
  username: 'admin:{{SessionName}}'
  groups: [system:masters]
  reviewedBy: security
- note: a row that names no one
";

fn config_map(lists: &[(&str, &str)]) -> ConfigMap {
    let data = lists.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect();
    ConfigMap { data: Some(data), ..ConfigMap::default() }
}

fn merge(map: &mut ConfigMap, change: impl FnOnce(&mut AwsAuth)) {
    AwsAuth::merge(map, |auth| {
        change(auth);
        Ok(())
    })
    .unwrap();
}

fn claim(map: &mut ConfigMap, owner: &str, row: &Row) {
    merge(map, |auth| auth.claim(owner, row, &Part::CLUSTER));
}

fn text<'a>(map: &'a ConfigMap, list: &str) -> &'a str {
    &map.data.as_ref().unwrap()[list]
}

fn list(map: &ConfigMap, name: &str) -> Value {
    yaml::parse(text(map, name)).unwrap()
}

#[test]
fn roles_users_and_accounts_go_to_their_own_lists() {
    let mut map = ConfigMap::default();
    claim(&mut map, "default", &Row::for_nodes("arn:aws:iam::012345678901:role/a/path/nodes", false));
    claim(&mut map, "default", &Row::new("arn:aws:iam::012345678901:user/a/dev", Some("dev"), ["view"]));
    claim(&mut map, "default", &Row::new("012345678901", None, [""; 0]));
    let nodes = json!({
        "rolearn": NODES,
        "username": "system:node:{{EC2PrivateDNSName}}",
        "groups": ["system:bootstrappers", "system:nodes"],
    });
    let user = json!({ "userarn": "arn:aws:iam::012345678901:user/a/dev", "username": "dev", "groups": ["view"] });
    assert_eq!(list(&map, "mapRoles"), json!([nodes]));
    assert_eq!(list(&map, "mapUsers"), json!([user]));
    assert_eq!(list(&map, "mapAccounts"), json!(["012345678901"]));
}

#[test]
fn other_peoples_rows_fields_and_lists_survive() {
    let users = "# Nobody yet.\n[]\n";
    let mut map = config_map(&[("mapRoles", THEIR_ROLES), ("mapUsers", users), ("somethingElse", "kept")]);
    let theirs = list(&map, "mapRoles");
    claim(&mut map, "default", &Row::for_nodes(NODES, false));
    assert_eq!(list(&map, "mapRoles").as_array().unwrap()[..2], theirs.as_array().unwrap()[..]);
    merge(&mut map, |auth| auth.release("default", NODES));
    assert_eq!(list(&map, "mapRoles"), theirs);
    assert_eq!((text(&map, "mapUsers"), text(&map, "somethingElse")), (users, "kept"));
    assert_eq!(map.metadata.annotations, Some(BTreeMap::new()));
}

#[test]
fn an_unquoted_account_keeps_its_leading_zero() {
    let mut map = config_map(&[("mapAccounts", "- 012345678901\n")]);
    claim(&mut map, "default", &Row::new("999999999999", None, [""; 0]));
    assert_eq!(list(&map, "mapAccounts"), json!(["012345678901", "999999999999"]));
}

#[test]
fn only_its_owner_removes_a_row() {
    let mut map = config_map(&[("mapRoles", THEIR_ROLES)]);
    claim(&mut map, "platform", &Row::for_nodes(NODES, false));
    let before = map.clone();
    merge(&mut map, |auth| auth.release("team", NODES));
    merge(&mut map, |auth| auth.release("platform", "arn:aws:iam::012345678901:role/admins"));
    assert_eq!(map, before);
    assert_eq!(AwsAuth::parse(&map).unwrap().owner_of(&NODES.to_uppercase()), Some("platform"));
}

#[test]
fn the_last_of_several_rows_is_the_one_read_and_changed() {
    let twice = format!("- {{roleARN: '{NODES}', username: first}}\n- {{rolearn: '{NODES}', username: last}}\n");
    let mut map = config_map(&[("mapRoles", &twice)]);
    assert_eq!(AwsAuth::parse(&map).unwrap().row(NODES).unwrap().username.unwrap(), "last");
    claim(&mut map, "default", &Row::new(NODES, Some("ours"), [""; 0]));
    let names: Vec<_> = AwsAuth::parse(&map).unwrap().rows().filter_map(|row| row.username).collect();
    assert_eq!(names, ["first", "ours"]);
}

#[test]
fn a_list_that_does_not_parse_is_refused_and_left() {
    for broken in ["- rolearn: [", "rolearn: not-a-list"] {
        let mut map = config_map(&[("mapRoles", broken)]);
        let error = AwsAuth::merge(&mut map, |_| Ok(())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Refused);
        assert!(error.to_string().contains("mapRoles"), "{error}");
        assert_eq!(text(&map, "mapRoles"), broken);
    }
}

/// Rows whose subjects hold `digit`, so that two sets of them never share one.
fn rows(digit: u8) -> impl Strategy<Value = Vec<Row>> {
    let awkward = || prop_oneof!["\\PC{1,12}", "null|~|yes|0123|1e3|- a|a: b|#x|\\{\\{x\\}\\}| a |a\nb"];
    let row = (0..3, 0..4u8, proptest::option::of(awkward()), proptest::collection::vec(awkward(), 0..3));
    let row = row.prop_map(move |(kind, number, username, groups)| match kind {
        0 => Row::new(&format!("arn:aws:iam::1:role/r{digit}{number}"), username.as_deref(), groups),
        1 => Row::new(&format!("arn:aws:iam::1:user/u{digit}{number}"), username.as_deref(), groups),
        _ => Row::new(&format!("0000000000{digit}{number}"), None, [""; 0]),
    });
    proptest::collection::vec(row, 0..6)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_merge_reads_back_settles_and_undoes(strangers in rows(1), other_owners in rows(2), ours in rows(3)) {
        let mut map = ConfigMap::default();
        strangers.iter().for_each(|row| merge(&mut map, |auth| auth.put(row)));
        other_owners.iter().for_each(|row| claim(&mut map, "other", row));
        let before = AwsAuth::parse(&map).unwrap();

        for row in &ours {
            claim(&mut map, "default", row);
            prop_assert_eq!(AwsAuth::parse(&map).unwrap().row(&row.subject), Some(row.clone()));
            let settled = map.clone();
            claim(&mut map, "default", row);
            prop_assert_eq!(&map, &settled);
        }
        for row in strangers.iter().chain(&other_owners).chain(&ours) {
            merge(&mut map, |auth| auth.release("default", &row.subject));
        }
        prop_assert_eq!(AwsAuth::parse(&map).unwrap(), before);
    }
}
