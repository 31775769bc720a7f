//! Labels and taints on live Nodes. The kubelet sets them only when it first registers.

use crate::error::Result;
use crate::identity::{Record, TagEdit, Tags, key};
use crate::k8s::{Node, NodeEdit};
use crate::plan::Change;
use crate::resources::Job;
use crate::resources::nodes::pool::{Pool, node_of};
use crate::resources::nodes::scaling::{Scaling, tags};
use crate::spec::file::{Group, TaintEntry};

pub(super) fn records(group: &Group) -> [(&'static str, Record); 2] {
    [
        (key::LABELS, Record::of(group.labels.keys())),
        (key::TAINTS, Record::of(group.taints.iter().map(TaintEntry::text))),
    ]
}

/// What a Node needs. A taint is added only when it is new to the file, since agents lift start-up taints.
fn edit_for(node: &Node, recorded: &Tags, group: &Group) -> NodeEdit {
    let (labels, taints) = (Record::read(recorded, key::LABELS), Record::read(recorded, key::TAINTS));
    let wanted: Vec<String> = group.taints.iter().map(TaintEntry::text).collect();
    let gone = node.labels.keys().filter(|key| labels.contains(key) && !group.labels.contains_key(*key));
    let changed = group.labels.iter().filter(|(key, value)| node.labels.get(*key) != Some(value));
    NodeEdit {
        labels: (gone.map(|key| (key.clone(), None)))
            .chain(changed.map(|(key, value)| (key.clone(), Some(value.clone()))))
            .collect(),
        add_taints: wanted.iter().filter(|it| !taints.contains(it) && !node.taints.contains(it)).cloned().collect(),
        remove_taints: node.taints.iter().filter(|it| taints.contains(it) && !wanted.contains(it)).cloned().collect(),
    }
}

/// The change as it looked before any roll, which is how the plan saw it.
pub(super) struct Edit(Option<Change>);

impl Edit {
    pub(super) async fn read(job: &Job, pool: Pool<'_>, live: &Scaling, group: &Group) -> Result<Self> {
        let is_recorded = records(group).iter().all(|(key, record)| Record::read(&live.tags, key) == *record);
        if pool.kube.is_none() && live.staying().next().is_some() {
            if !is_recorded {
                job.unchecked(format!("the labels and taints of the live nodes of {} stay as they are", pool.resource));
            }
            return Ok(Self(None));
        }
        let nodes = pool.nodes().await?;
        let mut change = pool.resource.update();
        for node in live.staying().filter_map(|instance| node_of(&nodes, instance)) {
            let edit = edit_for(node, &live.tags, group);
            for (key, value) in &edit.labels {
                change = change.diff(&format!("label {key}"), node.labels.get(key), value.as_ref());
            }
            change = change.diff_set(
                "taint",
                &edit.remove_taints.into_iter().collect(),
                &edit.add_taints.into_iter().collect(),
            );
        }
        change.fields.sort_by_key(|field| (field.name.clone(), field.new.clone(), field.old.clone()));
        change.fields.dedup();
        Ok(Self(Some(change)))
    }

    pub(super) async fn apply(self, job: &Job, pool: Pool<'_>, live: &Scaling, group: &Group) -> Result<()> {
        let Some(change) = self.0 else { return Ok(()) };
        let patched = async {
            let Some(kube) = pool.kube else { return Ok(()) };
            // An instance that is still booting would register with the old ones.
            pool.wait_ready().await?;
            let (now, nodes) = futures::try_join!(pool.describe(), kube.nodes())?;
            for node in now.staying().filter_map(|instance| node_of(&nodes, instance)).collect::<Vec<_>>() {
                let edit = edit_for(node, &live.tags, group);
                if edit != NodeEdit::default() {
                    kube.edit_node(&node.name, &edit).await?;
                }
            }
            Result::<()>::Ok(())
        };
        // Our record decides which taints are new, so it moves only once every node has them.
        let [labels, taints] = records(group);
        let (before, after) = TagEdit::around(&live.tags, &[labels]);
        let recorded = TagEdit::recording(&live.tags, &[taints]);
        let edits = [before, after, recorded];
        let change = if change.is_noop() {
            edits.iter().fold(change, |change, edit| change.retag(&live.tags, edit))
        } else {
            change
        };
        let written = job.edit(change, async {
            let [before, after, recorded] = &edits;
            tags::write(&job.aws, pool.name, before).await?;
            patched.await?;
            tags::write(&job.aws, pool.name, after).await?;
            tags::write(&job.aws, pool.name, recorded).await
        });
        written.await.map(drop)
    }
}
