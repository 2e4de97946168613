/**
 * A stand-in for the Tsuro course's framework, written for Turnstone's tests. It has the signatures
 * that the adapter and a simple agent use, and none of the course's code.
 */
package uwlcs452552.h5;
