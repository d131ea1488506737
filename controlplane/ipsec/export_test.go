package ipsec

// Encrypted reports whether a scenario's cluster has IPsec.
var Encrypted = encrypted
