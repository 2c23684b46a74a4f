title: Replace floats with a Money type, through all callers
difficulty: medium
changes_interface: true
mismatch: { file: shop/invoice.py, old: "tax.on(net, region)", new: "net + tax.on(net, region)" }
