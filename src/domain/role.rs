//! Roles.

use super::word_enum;

word_enum! {
    /// From `viewer` up, each role includes the ones before it. `outputs` stands apart: a viewer sees no values.
    pub enum Role { Outputs, Viewer, Reader, Planner, Writer, Admin }
}
