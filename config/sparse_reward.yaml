# Kober and Peters' reward alone.
reward:
  kober_peters: 1
  approach: 0
  catch: 0
  effort: 0
  shaping: 0
