# A TianYanCha (天眼查) export and its arrears notices. Checked cell by cell against two real exports.
# The two resellers borrow each other's headers, so one mapping lists those of both.
include: qichacha
