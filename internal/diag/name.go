package diag

// ObjectName spells an object's name as findings do, as in "Deployment shop/web".
func ObjectName(kind, namespace, name string) string {
	switch {
	case name == "":
		return kind
	case namespace == "":
		return kind + " " + name
	}
	return kind + " " + namespace + "/" + name
}
