# A file lists only what it changes. Every key is in docs/settings.md.
rig:
  string_length: 0.50
