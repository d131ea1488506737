package usercni

// UsualFolders lets a test play a machine without the reference plugins.
var UsualFolders = &usualFolders
