# For faults.yaml. A sound test follows each fault that costs a worker.
op: relu
cases:
  - {name: unwritten_tail, shape: [301]}
  - {name: write_before, shape: [302]}
  - {name: write_after, shape: [303]}
  - {name: read_past_end, shape: [320]}
  - {name: input_overwritten, shape: [321]}
  - {name: output_added_to, shape: [322]}
  - {name: null_dereference, shape: [323]}
  - {name: sound_after_crash, shape: [300]}
  - {name: endless_loop, shape: [324], timeout: 1}
  - {name: sound_after_timeout, shapes: [[0], [257]]}
  - {name: missing_barrier, op: sum, shape: [325]}
  - {name: scratch_overrun, op: sum, shape: [326]}
  - {name: sound_sum, op: sum, shape: [327]}
