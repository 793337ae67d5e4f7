# A cup without foam.
rig:
  restitution: 0.6
  floor_restitution: 0.6
