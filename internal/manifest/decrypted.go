package manifest

// Decrypted lists the values that SOPS decrypted, which nothing in the content marks as secret.
func (o *Object) Decrypted() []string {
	if o.sops == nil {
		return nil
	}
	return o.sops.plain
}

// SetDecrypted gives a new object what Decrypted said of the one that it was stored from.
func (o *Object) SetDecrypted(values []string) {
	if len(values) > 0 {
		o.sops = &sopsValues{plain: values}
	}
}
