package xos

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// asLabel returns text if it is a DNS label, and else one that stands for it.
func asLabel(text string) string {
	if label := slug(text, 63); label == text {
		return label
	}
	return uniqueLabel(text, text)
}

// uniqueLabel is a DNS label that recalls readable, and differs for each identity.
func uniqueLabel(readable, identity string) string {
	return strings.TrimPrefix(slug(readable, 50)+"-"+digest(identity), "-")
}

func slug(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	return strings.Trim(text[:min(len(text), limit)], "-")
}
