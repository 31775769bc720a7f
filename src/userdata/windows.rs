//! Windows: PowerShell that calls the image's bootstrap script.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::fault::Result;
use super::kubelet::Registration;
use super::{Field, Node, override_command};

const BOOTSTRAP_SCRIPT: &str = r#""$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1""#;

pub(super) fn render(node: &Node) -> Result<Option<String>> {
    node.refuse_bottlerocket_settings("Windows nodes")?;
    node.refuse(
        &[Field::Files, Field::SystemdUnits, Field::KubeletExtraConfig],
        "Windows nodes",
        "remove it, and do the same in preBootstrapCommands",
    )?;
    // As one script, since eksctl lets a block or a variable span several commands.
    let commands = &node.group.pre_bootstrap_commands;
    let pre_bootstrap = (!commands.is_empty()).then(|| run(&commands.join("\n")));

    let lines = if node.eks_joins {
        node.refuse(
            &[Field::MaxPodsPerNode, Field::OverrideBootstrapCommand],
            "managed Windows nodes, which EKS bootstraps itself",
            "remove it, set ami to an image's id, or move the group to nodeGroups",
        )?;
        Vec::from_iter(pre_bootstrap)
    } else {
        full_bootstrap(node, pre_bootstrap)?
    };
    Ok((!lines.is_empty()).then(|| format!("<powershell>\n{}\n</powershell>\n", lines.join("\n"))))
}

/// The variables have eksctl's names, because users' own bootstrap commands read them.
fn full_bootstrap(node: &Node, pre_bootstrap: Option<String>) -> Result<Vec<String>> {
    let cluster = node.cluster;
    let registration = Registration::of(node)?;
    let parameters = [
        ("EKSClusterName", cluster.name),
        ("APIServerEndpoint", cluster.endpoint),
        ("Base64ClusterCA", cluster.certificate_authority),
        ("ServiceCIDR", cluster.service_cidr),
        ("DNSClusterIP", &cluster.dns_address()?.to_string()),
        ("KubeletExtraArgs", &registration.flags().join(" ")),
    ];
    let mut lines = vec![format!("[string]$EKSBootstrapScriptFile = {BOOTSTRAP_SCRIPT}")];
    lines.extend(parameters.map(|(name, value)| format!("[string]${name} = {}", string(value))));
    lines.extend(pre_bootstrap);

    if let Some(command) = override_command(node.group) {
        let options = registration.options().into_iter();
        let pairs: Vec<_> = options.map(|(name, value)| format!("'{name}' = {}", string(&value))).collect();
        lines.push(format!("$KubeletExtraArgsMap = @{{ {} }}", pairs.join("; ")));
        lines.push("[string]$ContainerRuntime = 'containerd'".to_owned());
        lines.push(run(command));
    } else {
        let arguments = parameters.map(|(name, _)| format!("-{name} ${name}")).join(" ");
        lines.push(format!("& $EKSBootstrapScriptFile {arguments} 3>&1 4>&1 5>&1 6>&1"));
    }
    Ok(lines)
}

/// Runs a script in our scope, parsed apart so that a stray quote cannot swallow what follows.
fn run(script: &str) -> String {
    format!(". ([scriptblock]::Create({}))", string(script))
}

/// An expression whose value is `text`.
fn string(text: &str) -> String {
    // The launch agent looks for tags anywhere, and Windows PowerShell does not assume UTF-8.
    let is_safe = |byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t') && byte != b'<';
    if text.bytes().all(is_safe) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        let encoded = STANDARD.encode(text);
        format!("[Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('{encoded}'))")
    }
}
