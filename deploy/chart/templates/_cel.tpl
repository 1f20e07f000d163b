{{/* Building blocks of the admission policies. */}}

{{/* On a create or a delete, "old" and "new" are the same object. "changed…" list the keys that differ. */}}
{{- define "tailspan.cel.variables" -}}
- name: resource
  expression: request.resource.resource
- name: updates
  expression: request.operation == 'UPDATE'
- name: new
  expression: "dyn(request.operation == 'DELETE' ? oldObject : object)"
- name: old
  expression: "dyn(request.operation == 'CREATE' ? object : oldObject)"
- name: versions
  expression: "[variables.old, variables.new]"
- name: changedFinalizers
  expression: >-
    (variables.old.metadata.?finalizers.orValue([]) + variables.new.metadata.?finalizers.orValue([]))
      .filter(f, variables.versions.exists(o, !(f in o.metadata.?finalizers.orValue([]))))
- name: changedConditions
  expression: >-
    (variables.old.?status.?conditions.orValue([]) + variables.new.?status.?conditions.orValue([]))
      .filter(c, variables.versions.exists(o, !(c in o.?status.?conditions.orValue([])))).map(c, c.type)
- name: keepsLabelsAndOwners
  expression: >-
    variables.old.metadata.?labels == variables.new.metadata.?labels
      && variables.old.metadata.?ownerReferences == variables.new.metadata.?ownerReferences
{{- range $name, $path := dict "Annotations" "metadata.?annotations" "Spec" "?spec" "Status" "?status" "Data" "?data" "BinaryData" "?binaryData" }}
- name: changed{{ $name }}
  expression: >-
    [[variables.old.{{ $path }}.orValue({}), variables.new.{{ $path }}.orValue({})]].map(m,
      m[0].filter(k, !(k in m[1]) || m[0][k] != m[1][k]) + m[1].filter(k, !(k in m[0])))[0]
{{- end }}
{{- end }}

{{/* An update that changes no more than the given keys. Takes a dict from Spec, Annotations and so on to lists. */}}
{{- define "tailspan.cel.changesOnly" -}}
variables.updates && variables.keepsLabelsAndOwners
{{- range $part := list "Annotations" "Finalizers" "Spec" "Status" "Conditions" "Data" "BinaryData" }}
{{- with get $ $part }} && variables.changed{{ $part }}.all(k, k in {{ toJson . }})
{{- else }} && size(variables.changed{{ $part }}) == 0
{{- end }}
{{- end }}
{{- end }}
