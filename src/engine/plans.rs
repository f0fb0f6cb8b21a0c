//! The sealed parts of plans, and the memory in which policies run.

use bytes::Bytes;
use uuid::Uuid;

use super::{Editing, Engine, Lease, Reading, contents::version_place};
use crate::{
    authz::MayLock,
    codec::{
        object::{Place, Slot},
        sha256,
    },
    domain::{error::Result, review::PlanPart, version::Stored},
};

/// What the interpreter needs for each byte of a plan's JSON, with room for the policy's own work.
const POLICY_BYTES_PER_BYTE: usize = 16;
/// All policies count as one principal, so together they take half of the large lane at most.
const POLICIES: &str = "the policies";

fn place(workspace: Uuid, id: Uuid, part: PlanPart, stored: Stored) -> Place {
    Place { slot: Slot::Plan(id, part), ..version_place(workspace, stored) }
}

impl Engine {
    /// Sets memory aside for one policy's process, and says how much.
    pub async fn lease_for_policy(&self, plan_size: usize) -> Result<(Lease, usize)> {
        let least = self.limits.policy_memory;
        let bytes = (least + POLICY_BYTES_PER_BYTE * plan_size).min(self.budget.large_share().max(least));
        Ok((self.budget.lease_large(POLICIES, bytes).await?, bytes))
    }
}

impl<A: MayLock> Editing<'_, A> {
    pub async fn store_plan_part(&mut self, id: Uuid, part: PlanPart, bytes: Bytes) -> Result<()> {
        let key = self.sealing_key().await?;
        let workspace = self.status.id;
        let size = bytes.len();
        let seal = move || {
            let stored = Stored { version: 0, size, sha256: sha256(&bytes) };
            Ok((stored, place(workspace, id, part, stored).seal(&key, &bytes, None)?))
        };
        let (stored, sealed) = self.room.compute(size, seal).await?;
        self.put_plan_part(id, part, stored, sealed).await
    }
}

impl<A> Reading<'_, A> {
    pub async fn load_plan_part(&mut self, id: Uuid, part: PlanPart) -> Result<Bytes> {
        let size = self.plan_part(id, part).await?.size;
        self.make_room(size).await?;
        let (stored, sealed) = self.plan_object(id, part).await?;
        self.rest();
        let key = self.engine.data_key(&self.status).await?;
        let place = place(self.status.id, id, part, stored);
        let open = move || {
            let bytes = place.open(&key, sealed, None)?;
            place.verify(&bytes)?;
            Ok(bytes.into())
        };
        self.room.compute(size, open).await
    }
}
