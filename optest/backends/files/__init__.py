"""Backend files: `kernels.yaml` says how to call code as it already is.

`reading` turns the file into entries, and `fitting` checks them against their ops. For each test
`matching` picks an entry, and a `Plan` works out its buffers and arguments. The `Driver` of the
entry's type (see `kinds`) makes a kernel of the plan, and `Staging` fills and reads its buffers.
"""
