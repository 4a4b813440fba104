op: argmin
golden: live
tags: [reduction]
include: [../shared/rows.yaml, ../shared/integer_rows.yaml, ../shared/index_of_best.yaml]
