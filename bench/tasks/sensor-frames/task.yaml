title: A binary format, written in Python and read in Go
difficulty: medium
languages: [python, go]
programs: [go]
mismatch: { file: summary/frames.go, old: "int64(int32(binary.BigEndian.Uint32(body[4:8])))", new: "int64(binary.BigEndian.Uint32(body[4:8]))" }
