package readiness

// Ref names an object that another's readiness depends on.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// Finder returns a related object, or nil if it is not known.
type Finder func(Ref) Fields

// Judge judges an object by itself.
func Judge(object map[string]any) Status {
	o := Fields(object)
	if kind := o.GVK().GroupKind(); Builtin(kind.Group) {
		return builtin(o, kind, func(Ref) Fields { return nil })
	}
	return awaitCondition(o, "Ready")
}
