// Litmus tests, each with whether the model allows its outcome. The includer supplies the macro.
//
// The shapes have the names that the literature on Power, ARM and C11 gives them. Sequential
// consistency forbids every one of these outcomes.

litmus_tests! {
    // Store buffering.
    sb: Allowed "W x 1; R y -> 0 | W y 1; R x -> 0",
    sb_rel_acq: Allowed "W x 1 rel; R y acq -> 0 | W y 1 rel; R x acq -> 0",
    sb_sc: Forbidden "W x 1 sc; R y sc -> 0 | W y 1 sc; R x sc -> 0",
    sb_sc_stores: Allowed "W x 1 sc; R y acq -> 0 | W y 1 sc; R x acq -> 0",
    sb_sc_loads: Allowed "W x 1 rel; R y sc -> 0 | W y 1 rel; R x sc -> 0",
    sb_sc_but_one: Allowed "W x 1 sc; R y sc -> 0 | W y 1 sc; R x acq -> 0",
    sb_sc_fences: Forbidden "W x 1; F sc; R y -> 0 | W y 1; F sc; R x -> 0",
    sb_one_sc_fence: Allowed "W x 1; F sc; R y -> 0 | W y 1; F ar; R x -> 0",
    sb_sc_fence_and_accesses: Forbidden "W x 1; F sc; R y -> 0 | W y 1 sc; R x sc -> 0",
    sb_rfis: Allowed "W x 1; R x sc -> 1; R y sc -> 0 | W y 1; R y sc -> 1; R x sc -> 0",
    sb_shared_rmw: Forbidden "W x 1; ADD z 0 ar -> 0; R y -> 0 | W y 1; ADD z 0 ar -> 0; R x -> 0",
    sb_sc_swaps: Allowed "XCHG x 1 sc -> 0; R y acq -> 0 | XCHG y 1 sc -> 0; R x acq -> 0",
    sb_all_rmws: Forbidden "XCHG x 1 ar -> 0; ADD y 0 ar -> 0 | XCHG y 1 ar -> 0; ADD x 0 ar -> 0",
    sb_rmw_loads: Allowed "W x 1 rel; ADD y 0 ar -> 0 | W y 1 rel; ADD x 0 ar -> 0",
    sb_failed_cas: Allowed "W x 1 sc; CAS y 1 2 sc acq -> 0 | W y 1 sc; R x sc -> 0",
    sb_failed_sc_cas: Forbidden "W x 1 sc; CAS y 1 2 rlx sc -> 0 | W y 1 sc; R x sc -> 0",
    sb3: Allowed "W x 1 rel; R y acq -> 0 | W y 1 rel; R z acq -> 0 | W z 1 rel; R x acq -> 0",
    sb3_sc: Forbidden "W x 1 sc; R y sc -> 0 | W y 1 sc; R z sc -> 0 | W z 1 sc; R x sc -> 0",

    // Message passing.
    mp: Allowed "W x 1; W y 1 | R y -> 1; R x -> 0",
    mp_rel_acq: Forbidden "W x 1; W y 1 rel | R y acq -> 1; R x -> 0",
    mp_rel: Allowed "W x 1; W y 1 rel | R y -> 1; R x -> 0",
    mp_acq: Allowed "W x 1; W y 1 | R y acq -> 1; R x -> 0",
    mp_fences: Forbidden "W x 1; F rel; W y 1 | R y -> 1; F acq; R x -> 0",
    mp_fence_acq: Forbidden "W x 1; F rel; W y 1 | R y acq -> 1; R x -> 0",
    mp_rel_fence: Forbidden "W x 1; W y 1 rel | R y -> 1; F acq; R x -> 0",
    mp_swapped_fences: Allowed "W x 1; F acq; W y 1 | R y -> 1; F rel; R x -> 0",
    mp_early_fence: Allowed "W x 1; W y 1 rel | F sc; R y -> 1; R x -> 0",
    mp_sc_data: Allowed "W x 1 sc; W y 1 | R y -> 1; R x sc -> 0",
    mp_control: Allowed "W x 1; W y 1 rel | R y -> 1; IF 1; R x -> 0",
    mp_rmws: Forbidden "W x 1; XCHG y 1 rel -> 0 | ADD y 1 acq -> 1; R x -> 0",
    mp_failed_cas: Allowed "W x 1; W y 1 rel | CAS y 0 2 acq rlx -> 1; R x -> 0",
    mp_failed_acq_cas: Forbidden "W x 1; W y 1 rel | CAS y 0 2 rlx acq -> 1; R x -> 0",
    mp_stale_cas: Allowed "W x 1; W y 1 | R y -> 1; CAS x 0 2 -> 0 => x=1",

    // Load buffering, which hardware may show, but RC11 forbids.
    lb: Forbidden "R x -> 1; W y 1 | R y -> 1; W x 1",
    lb_control: Forbidden "R x -> 1; IF 1; W y 1 | R y -> 1; IF 1; W x 1",
    lb3: Forbidden "R x -> 1; W y 1 | R y -> 1; W z 1 | R z -> 1; W x 1",

    // Independent reads of independent writes.
    iriw: Allowed "W x 1 | W y 1 | R x -> 1; R y -> 0 | R y -> 1; R x -> 0",
    iriw_rel_acq: Allowed
        "W x 1 rel | W y 1 rel | R x acq -> 1; R y acq -> 0 | R y acq -> 1; R x acq -> 0",
    iriw_sc: Forbidden
        "W x 1 sc | W y 1 sc | R x sc -> 1; R y sc -> 0 | R y sc -> 1; R x sc -> 0",
    iriw_acq_sc: Allowed
        "W x 1 sc | W y 1 sc | R x acq -> 1; R y sc -> 0 | R y acq -> 1; R x sc -> 0",
    iriw_sc_fences: Forbidden
        "W x 1 | W y 1 | R x -> 1; F sc; R y -> 0 | R y -> 1; F sc; R x -> 0",
    iriw_ar_fences: Allowed "W x 1 | W y 1 | R x -> 1; F ar; R y -> 0 | R y -> 1; F ar; R x -> 0",

    // Write-to-read and read-to-write causality.
    wrc: Allowed "W x 1 | R x -> 1; W y 1 | R y -> 1; R x -> 0",
    wrc_rel_acq: Forbidden "W x 1 | R x -> 1; W y 1 rel | R y acq -> 1; R x -> 0",
    wrc_fences: Forbidden "W x 1 | R x -> 1; F rel; W y 1 | R y -> 1; F acq; R x -> 0",
    wrc_no_rel: Allowed "W x 1 rel | R x acq -> 1; W y 1 | R y acq -> 1; R x acq -> 0",
    rwc_rel_acq: Allowed "W x 1 rel | R x acq -> 1; R y acq -> 0 | W y 1 rel; R x acq -> 0",
    rwc_sc: Forbidden "W x 1 sc | R x sc -> 1; R y sc -> 0 | W y 1 sc; R x sc -> 0",
    rwc_acq_sc: Allowed "W x 1 sc | R x acq -> 1; R y sc -> 0 | W y 1 sc; R x sc -> 0",
    rwc_sc_fences: Forbidden "W x 1 | R x -> 1; F sc; R y -> 0 | W y 1; F sc; R x -> 0",
    rwc_sc_overwritten: Forbidden
        "W x 1 rel | R x -> 1; W x 2 sc; R y sc -> 0 | W y 1 sc; R x sc -> 1",
    w_rwc_sc_fences: Forbidden
        "W x 1; W z 1 rel | R z acq -> 1; F sc; R y -> 0 | W y 1; F sc; R x -> 0",
    w_rwc_sc: Forbidden "W x 1 sc; W z 1 rel | R z acq -> 1; R y sc -> 0 | W y 1 sc; R x sc -> 0",
    wwc: Allowed "W x 2 | R x -> 2; W y 1 | R y -> 1; W x 1 => x=2",
    wwc_rel_acq: Forbidden "W x 2 | R x -> 2; W y 1 rel | R y acq -> 1; W x 1 => x=2",
    isa2: Allowed "W x 1; W y 1 | R y -> 1; W z 1 | R z -> 1; R x -> 0",
    isa2_rel_acq: Forbidden "W x 1; W y 1 rel | R y acq -> 1; W z 1 rel | R z acq -> 1; R x -> 0",
    isa2_no_acq: Allowed "W x 1; W y 1 rel | R y -> 1; W z 1 rel | R z acq -> 1; R x -> 0",
    isa2_fence: Forbidden "W x 1; W y 1 rel | R y -> 1; F ar; W z 1 | R z acq -> 1; R x -> 0",

    // Modification orders that are not the order of any interleaving.
    two_plus_two_w: Allowed "W x 1; W y 2 | W y 1; W x 2 => x=1 y=1",
    two_plus_two_w_rel: Allowed "W x 1 rel; W y 2 rel | W y 1 rel; W x 2 rel => x=1 y=1",
    two_plus_two_w_sc: Forbidden "W x 1 sc; W y 2 sc | W y 1 sc; W x 2 sc => x=1 y=1",
    two_plus_two_w_sc_fences: Forbidden "W x 1; F sc; W y 2 | W y 1; F sc; W x 2 => x=1 y=1",
    two_plus_two_w_observed: Allowed "W x 1 sc; W y 2 sc; R y -> 1 | W y 1 rel; W x 2 sc; R x -> 1",
    two_plus_two_w_swaps: Allowed "W x 1 rel; XCHG y 2 ar -> 0 | W y 1 rel; XCHG x 2 ar -> 0",
    three_two_w: Allowed "W x 1; W y 2 | W y 1; W z 2 | W z 1; W x 2 => x=1 y=1 z=1",
    r_rel_acq: Allowed "W x 1 rel; W y 1 rel | W y 2 rel; R x acq -> 0 => y=2",
    r_sc: Forbidden "W x 1 sc; W y 1 sc | W y 2 sc; R x sc -> 0 => y=2",
    r_sc_fences: Forbidden "W x 1; F sc; W y 1 | W y 2; F sc; R x -> 0 => y=2",
    s: Allowed "W x 2; W y 1 | R y -> 1; W x 1 => x=2",
    s_rel_acq: Forbidden "W x 2; W y 1 rel | R y acq -> 1; W x 1 => x=2",
    s_fences: Forbidden "W x 2; F rel; W y 1 | R y -> 1; F acq; W x 1 => x=2",
    wrr_2w: Allowed "W x 2 rel | R x acq -> 2; R y acq -> 0 | W y 1 rel; W x 1 rel => x=2",
    wrr_2w_sc_fences: Forbidden "W x 2 | R x -> 2; F sc; R y -> 0 | W y 1; F sc; W x 1 => x=2",
    z6_u: Allowed "W x 1 sc; W y 1 rel | ADD y 1 sc -> 1; R y -> 3 | W y 3 sc; R x sc -> 0",
    z6_u_sc: Forbidden "W x 1 sc; W y 1 sc | ADD y 1 sc -> 1; R y -> 3 | W y 3 sc; R x sc -> 0",

    // Coherence and atomicity.
    co_rr: Forbidden "W x 1 | R x -> 1; R x -> 0",
    co_rr2: Forbidden "W x 1 | W x 2 | R x -> 1; R x -> 2 | R x -> 2; R x -> 1",
    co_rw: Forbidden "W x 1 | R x -> 1; W x 2 => x=1",
    co_wr: Forbidden "W x 1 | W x 2; R x -> 1 => x=2",
    co_ww: Forbidden "W x 1; W x 2 | R x -> 2; R x -> 1",
    two_adds: Forbidden "ADD x 1 -> 0 | ADD x 1 -> 0",
    two_cas: Forbidden "CAS x 0 1 -> 0 | CAS x 0 2 -> 0",
    store_within_rmw: Forbidden "ADD x 1 -> 0 | W x 2 => x=1",

    // Release sequences.
    rs_rmw: Forbidden "W x 1; W y 1 rel | ADD y 1 -> 1 | R y acq -> 2; R x -> 0",
    rs_two_rmws: Forbidden
        "W x 1; W y 1 rel | ADD y 1 -> 1 | CAS y 2 7 -> 2 | R y acq -> 7; R x -> 0",
    rs_other_store: Allowed "W x 1; W y 1 rel | R y -> 1; W y 2 | R y acq -> 2; R x -> 0",
    rs_fence: Forbidden "W x 1; F rel; W y 1; W y 2 | R y acq -> 2; R x -> 0",

    // C++20 differs from RC11 in these two. A later store by the same thread does not continue a
    // release sequence, and "strongly happens before" has no condition on locations.
    rs_own_store: Allowed "W x 1; W y 1 rel; W y 2 | R y acq -> 2; R x -> 0",
    ww_merge: Forbidden "R x acq -> 2; R y sc -> 0 | W x 1 sc; W x 2 sc | W y 1 sc; R x sc -> 0",
}
