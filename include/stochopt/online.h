/* ---- online ---- */
