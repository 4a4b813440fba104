shape: [32, 64]
cases: [op: moe_topk, op: top_k_filter, op: top_p_filter, op: grouped_matmul, op: grouped_matmul_grad]
