/* ---- select ---- */
