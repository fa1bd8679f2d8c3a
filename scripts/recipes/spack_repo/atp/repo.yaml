repo:
  namespace: atp
  api: v2.0
