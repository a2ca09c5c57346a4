package cloister;

/** What a token or a grant allows. Writing includes reading. */
public enum Access { READ, WRITE }
