package main

import (
	"encoding/binary"
	"hash/crc32"
)

type reading struct {
	sensor string
	time   uint32
	value  int64
}

// decode returns the frame that data starts with, and its size; or a size of 0.
func decode(data []byte) (reading, int) {
	if len(data) < 3 || data[0] != 0xA5 || data[1] != 0x5A || data[2] == 0 {
		return reading{}, 0
	}
	end := 11 + int(data[2])
	if len(data) < end+4 || crc32.ChecksumIEEE(data[2:end]) != binary.BigEndian.Uint32(data[end:]) {
		return reading{}, 0
	}
	body := data[3:end]
	value := int64(int32(binary.BigEndian.Uint32(body[4:8])))
	return reading{string(body[8:]), binary.BigEndian.Uint32(body), value}, end + 4
}
